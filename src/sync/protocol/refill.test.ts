import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { as, failure, joined, listen, movableClock, tempDir, testNode } from "../../../test/support/nodes.js";
import { systemClock } from "../../environment.js";
import { recoverIdentity } from "../../features/maintenance/key-backup.js";
import { LIMITS } from "../../limits.js";
import { locateHome } from "../../store/home.js";

const PLAN = { path: "plan.md", text: "Ship on Friday." };
const awaitedBy = async (hub) => (await as(hub).status()).awaited.map(({ name }) => name).sort();
const verdictAt = (node, workspace = "ops") =>
  as(node, { workspace })
    .stateList({ fresh: true })
    .then(
      ({ guard }) => guard,
      ({ guard }) => guard,
    )
    .then((guard) => (guard.verdict === "PEER_AVAILABLE" ? "fresh" : guard.cause.message));

/** The key is exported before anyone joins, so the hub learns even its roster from its edges. */
async function fleet(invites) {
  const hub = testNode();
  const { url, stop } = await listen(hub);
  const { file } = await as(hub).keyExport({ file: join(tempDir(), "hub.key") });
  const edges = {};
  for (const [name, invite] of Object.entries(invites)) edges[name] = await joined(hub, name, invite);
  for (const edge of Object.values(edges)) await as(edge).sync();
  const recover = async (options = {}) => {
    await stop();
    const home = tempDir();
    recoverIdentity(locateHome(home), file);
    const next = testNode({ home, ...options });
    await listen(next, url);
    return next;
  };
  return { ...edges, hub, url, stop, recover };
}

test("a recovered hub vouches for a workspace only once every member that may hold it is back", async () => {
  const { writer, reader, narrow, recover } = await fleet({ writer: {}, reader: {}, narrow: { workspaces: ["lab"] } });
  await as(writer).stateWrite(PLAN);
  const before = (await as(reader, { local: true }).list()).freshness.lastSyncAt;
  const hub = await recover();

  await as(narrow).sync();
  expect(await as(hub).status()).toMatchObject({ needsReseed: true });
  expect(await awaitedBy(hub)).toEqual(["reader", "writer"]);
  await as(reader).sync();
  expect(await verdictAt(reader)).toMatch(/has lost data, and waits to hear from writer\.$/);
  expect(await verdictAt(hub)).toMatch(/^This node has lost data/);
  // An ordinary read is as stale as the last catch-up before the loss, and says why.
  expect(await as(reader).list()).toMatchObject({
    freshness: { lastSyncAt: before },
    notice: expect.stringContaining("waits to hear from writer"),
  });

  // The last one needs no `sync`: its own fresh read brings it back.
  expect(await verdictAt(writer)).toBe("fresh");
  expect(await as(hub).status()).toMatchObject({ needsReseed: false, awaited: [] });
  expect(await as(reader).stateRead({ paths: [PLAN.path] })).toMatchObject({
    documents: [PLAN],
    guard: { verdict: "PEER_AVAILABLE" },
  });
});

test("a member that is away holds up only the workspaces that it may read", async () => {
  const { reader, recover } = await fleet({ reader: {}, away: { workspaces: ["lab"], readOnly: true } });
  const hub = await recover();
  expect(await verdictAt(reader)).toBe("fresh");
  expect(await verdictAt(reader, "lab")).toContain("away");
  expect((await as(hub).list()).freshness.needsReseed).toBe(false);
  expect((await as(hub, { workspace: "lab" }).list()).freshness.needsReseed).toBe(true);
});

test("a node that joins after the loss shows nothing about who else may belong", async () => {
  const { recover } = await fleet({ writer: {} });
  const newcomer = await joined(await recover(), "newcomer");
  expect(await verdictAt(newcomer)).toContain("a member that knew it");
});

test("a narrow member that knows of no others does not speak for their workspaces", async () => {
  const { hub: old, narrow, recover } = await fleet({ narrow: { workspaces: ["lab"] } });
  const writer = await joined(old, "writer");
  await as(writer).stateWrite(PLAN);
  const hub = await recover();
  expect(await verdictAt(narrow, "lab")).toBe("fresh");
  expect(await as(hub).status()).toMatchObject({ needsReseed: true });
  // Only --give-up ends the wait.
  await as(hub).reseed();
  expect(await verdictAt(hub)).toContain("has lost data");
  await as(writer).sync();
  expect(await as(hub).status()).toMatchObject({ needsReseed: false });
});

test("a hub that dials another still waits for the edges that the other let in", async () => {
  const { hub: founder, middle, writer, reader } = await fleet({ middle: {}, writer: {}, reader: {} });
  const { url, stop } = await listen(middle);
  const { file } = await as(middle).keyExport({ file: join(tempDir(), "middle.key") });
  for (const edge of [writer, reader]) {
    await as(edge).linkAdd({ url });
    await as(edge).linkRemove({ node: founder.parts.key.fingerprint });
  }
  await as(writer).stateWrite(PLAN);
  await stop();
  const home = tempDir();
  recoverIdentity(locateHome(home), file);
  const recovered = testNode({ home });
  await listen(recovered, url);
  await as(recovered).sync();
  expect(await failure(as(reader).stateRead({ paths: [PLAN.path] }))).toMatchObject({
    code: "decision_deferred",
    message: expect.stringContaining("waits to hear from writer"),
  });
});

test("giving up ends the wait, and a member that returns after all does not start another", async () => {
  const { writer, reader, recover } = await fleet({ writer: {}, reader: {} });
  await as(writer).stateWrite(PLAN);
  const hub = await recover();
  await as(reader).sync();
  expect((await as(hub).reseed({ giveUp: true })).warnings).toEqual([expect.stringContaining("waits for writer")]);
  expect(await verdictAt(reader)).toBe("fresh");
  await as(writer).sync();
  expect(await as(hub).status()).toMatchObject({ needsReseed: false });
  expect((await as(reader).stateRead({ paths: [PLAN.path] })).documents).toMatchObject([PLAN]);
});

test("a revoked member is not waited for", async () => {
  const { reader, recover } = await fleet({ reader: {}, gone: {} });
  const hub = await recover();
  await as(reader).sync();
  await as(hub).revoke({ node: "gone" });
  expect(await verdictAt(reader)).toBe("fresh");
});

test("an ephemeral member is waited for only until it has been silent for an hour", async () => {
  const { reader, recover } = await fleet({ reader: {}, job: { ephemeral: true } });
  const clock = movableClock(systemClock);
  const hub = await recover({ clock });
  await as(reader).sync();
  expect(await awaitedBy(hub)).toEqual(["job"]);
  clock.move(LIMITS.ephemeralSilenceMs + 1000);
  expect(await verdictAt(reader)).toBe("fresh");
});

test("a hub that learns that it is an old copy waits as well", async () => {
  const { hub, url, stop, first, second, third } = await fleet({ first: {}, second: {}, third: {} });
  await as(hub).remember({ text: "In the copy." });
  const home = tempDir();
  await as(hub).snapshotCreate({ file: join(home, "fleetmem.db") });
  copyFileSync(hub.parts.home.keyFile, join(home, "node.key"));
  await as(first).remember({ text: "After the copy." });
  await as(second).stateWrite(PLAN);
  await stop();
  const restored = testNode({ home });
  await listen(restored, url);

  await as(first).sync();
  expect(await awaitedBy(restored)).toEqual(["second", "third"]);
  expect(await verdictAt(third)).toContain("second");
  await as(second).sync();
  expect((await as(third).stateRead({ paths: [PLAN.path] })).guard.verdict).toBe("PEER_AVAILABLE");
});

test("a node that never served has nobody to wait for", async () => {
  const old = testNode();
  const { file } = await as(old).keyExport({ file: join(tempDir(), "node.key") });
  const home = tempDir();
  recoverIdentity(locateHome(home), file);
  const node = testNode({ home });
  expect(await verdictAt(node)).toBe("fresh");
  expect(await failure(as(node).stateRead({ paths: ["plan.md"] }))).toMatchObject({ code: "not_found" });
});
