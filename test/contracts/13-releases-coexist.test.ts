import { expect, test } from "vitest";
import { renderStatus } from "../../src/cli/output/status.js";
import { MEMORY } from "../../src/features/memory/kinds.js";
import { decodeBody, encodeBody, hashBody } from "../../src/log/body.js";
import { signFrame } from "../../src/log/frame.js";
import { ACTION } from "../../src/log/header.js";
import { CAPABILITIES, OWN_SOFTWARE, softwareOf } from "../../src/release.js";
import { as, BUILDER, joined, listen, testNode } from "../support/nodes.js";

// The incident: one laptop upgrades, and the others silently drop its fields. The release lane runs the real release 1.

const LATER = { release: "9.0.0", capabilities: [...OWN_SOFTWARE.capabilities, "telepathy"] };

async function fleet() {
  const hub = testNode();
  await listen(hub);
  const [edge, other] = [await joined(hub, "edge"), await joined(hub, "other")];
  const otherRuns = (software) => hub.parts.links.visited(other.parts.key.fingerprint, [], software);
  return { hub, edge, other, otherRuns };
}

/** A write of a kind that this release has never heard of. */
function writeAsLaterRelease({ parts: { key, random, clock, store, frames } }, record = "ab".repeat(16)) {
  const stamp = { agent: "builder", workspace: "ops", session: "run-1", time: clock.now() * 1000, keyHash: "" };
  const body = encodeBody(random(16), { text: "From the future." });
  const changes = [{ record, kind: 99, action: ACTION.put, parents: [], owner: "", bodyHash: hashBody(body) }];
  store.write(() =>
    frames.append("ops", [{ frame: signFrame(key, "ops", { ...stamp, changes }), bodies: [body] }], null),
  );
}

test("a field that a later release wrote survives a revision here, and a kind that it wrote is passed on", async () => {
  const { hub, edge, other } = await fleet();
  const id = "cd".repeat(16);
  const content = { text: "We use npm.", subject: "tools", at: Date.now(), confidence: 0.9 };
  const draft = { record: id, kind: MEMORY, action: ACTION.put, parents: [], content };
  await other.parts.writer.commit({ author: BUILDER, plan: () => [draft] });
  writeAsLaterRelease(other);
  await as(other).sync();

  await as(edge).sync();
  const { version } = await as(edge).revise({ id, text: "We use pnpm." });
  const [{ bodies }] = await hub.parts.log.parcels("ops", [version], 0);
  expect(decodeBody(bodies[0])).toMatchObject({ text: "We use pnpm.", confidence: 0.9 });
  expect((await as(edge).status()).unread).toBe(1);
});

test("status gives each peer's release, and names those that lack a capability", async () => {
  const { hub, edge, otherRuns } = await fleet();
  await otherRuns(softwareOf({}));
  const { release } = OWN_SOFTWARE;
  expect(await as(edge).status()).toMatchObject({ release, links: [{ release, lacks: [] }] });
  const status = await as(hub).status();
  expect(status.edges).toMatchObject([
    { name: "edge", release, lacks: [] },
    { name: "other", release: "0.1.0", lacks: Object.keys(CAPABILITIES) },
  ]);
  expect(renderStatus(status)).toContain("Upgrade fleetmem on other. Release 0.1.0:");
});

test("a read says how many frames of its workspaces it cannot read", async () => {
  const { edge, other } = await fleet();
  writeAsLaterRelease(other);
  await as(other).sync();
  expect(await as(edge).list()).toMatchObject({
    freshness: { unread: 1 },
    notice: expect.stringContaining("may lack 1 write that this release cannot read"),
  });
  expect((await as(edge).brief()).text).toContain("cannot read");
  expect((await as(edge, { workspace: "lab" }).list()).freshness.unread).toBe(0);
  expect((await as(edge, { workspace: "lab" }).recall({ query: "future", also: ["ops"] })).freshness.unread).toBe(1);
  await as(edge).rebuild();
  expect((await as(edge).list()).freshness.unread).toBe(1);
});

test("the purge of a document names another edge that would keep a late proposal", async () => {
  const { edge, otherRuns } = await fleet();
  await otherRuns(softwareOf({}));
  const memory = await as(edge).remember({ text: "Any release can purge this." });
  expect(await as(edge).forget({ id: memory.id, purge: true })).toMatchObject({ mustUpgrade: [] });
  const { id } = await as(edge).stateWrite({ path: "plan.md", text: "Secret." });
  expect(await as(edge).forget({ id, purge: true })).toMatchObject({
    mustUpgrade: ["other"],
    notice: expect.stringContaining("upgraded on other"),
  });
});

test("the purge of a record that an unread frame names lists every node that cannot read it", async () => {
  const { hub, edge, other, otherRuns } = await fleet();
  const { id } = await as(other).remember({ text: "Secret." });
  writeAsLaterRelease(other, id);
  await as(other).sync();
  await otherRuns(LATER);
  await as(edge).sync();
  const hubName = hub.parts.membership.roster().nameOf(hub.parts.key.fingerprint);
  expect((await as(edge).forget({ id, purge: true })).mustUpgrade).toEqual(["edge", hubName]);
});
