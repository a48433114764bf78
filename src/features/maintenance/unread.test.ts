import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../../package.json" with { type: "json" };
import { tamper, wordsIn } from "../../../test/support/disk.js";
import { as, tempDir, testNode } from "../../../test/support/nodes.js";
import { pairOf } from "../../../test/support/state.js";
import { LIMITS } from "../../limits.js";
import { hashBody } from "../../log/body.js";
import { decodeFrame, FRAME_FORMAT, signEnvelope, signFrame } from "../../log/frame.js";
import { KIND } from "../../log/header.js";
import { saveSetting, setting } from "../../store/settings.js";
import { objectionTo } from "../../sync/protocol/admission.js";

const ALTER = "UPDATE bodies SET bytes = CAST(replace(bytes, 'noon', 'dawn') AS BLOB)";

/** Leaves the home as a build of the same version would that could read none of its frames. */
async function reopenedUnread(old, statements = "") {
  tamper(
    old.parts.store.file,
    `DELETE FROM records; DELETE FROM versions; DELETE FROM tallies;
     DELETE FROM text_waiting; DELETE FROM text_traces; DELETE FROM text_totals;
     INSERT INTO unread_frames SELECT seq FROM frames WHERE log = (SELECT id FROM logs WHERE workspace = 'ops'); ${statements}`,
  );
  saveSetting(old.parts.store, "unreadTried", { release: manifest.version, seq: 99 });
  await old.close();
  return testNode({ home: old.parts.home.dir });
}

const listed = async (node) => (await as(node, { local: true }).list()).results.map(({ text }) => text);

test("an upgrade that keeps the version number folds unread frames, but no body that fails its hash", async () => {
  const { hub, edge, meet } = await pairOf(testNode());
  for (const text of ["Deploys run at noon.", "Deploys need the VPN."]) await as(hub).remember({ text });
  await meet();
  const upgraded = await reopenedUnread(edge, ALTER);
  expect(await listed(upgraded)).toEqual(["Deploys need the VPN."]);
  expect(await as(upgraded).status()).toMatchObject({ unread: 0, unavailable: 1 });
  await as(upgraded).sync();
  expect(await listed(upgraded)).toEqual(await listed(hub));
  expect(await as(upgraded).verify()).toMatchObject({ ok: true });
});

test("nor does it fold a frame that no grant covers", async () => {
  const { hub } = await pairOf(testNode());
  const stranger = testNode();
  const { version } = await as(stranger).remember({ text: "Nobody let me in." });
  await hub.parts.log.append({ workspace: "ops", parcels: await stranger.parts.log.parcels("ops", [version], 1) });
  const upgraded = await reopenedUnread(hub);
  expect(await listed(upgraded)).toEqual([]);
  expect((await as(upgraded).status()).events[0]).toMatchObject({ type: "rebuild_refused" });
});

test("a rebuild that is taken over refuses an altered body, once", async () => {
  const old = testNode();
  await as(old).remember({ text: "Deploys run at noon." });
  tamper(old.parts.store.file, ALTER);
  saveSetting(old.parts.store, "rebuilding", { indexedTo: 0, activeAt: Date.now() - LIMITS.leaseMs });
  await old.close();
  for (let run = 0; run < 2; run++) {
    const next = testNode({ home: old.parts.home.dir });
    expect((await as(next).recall({ query: "dawn" })).results).toEqual([]);
    expect((await as(next).status()).events).toMatchObject([{ type: "rebuild_refused" }]);
    expect(setting(next.parts.store, "rebuilding")).not.toBeNull();
    await next.close();
  }
});

test("bodies beside a malformed header are never taken in, and those that release 1 took are found and dropped", async () => {
  const { hub, edge, meet } = await pairOf(testNode());
  const { store, key, log, home } = hub.parts;
  await as(hub).status();
  const frame = decodeFrame(signEnvelope(key, "ops", FRAME_FORMAT, Buffer.from("no header")).bytes);
  await log.append({ workspace: "ops", parcels: [{ frame, bodies: [] }] });
  store.sql("INSERT INTO bodies SELECT max(seq) * 65536, ? FROM frames").run(Buffer.from("smuggled"));
  const { file } = await as(hub).snapshotCreate({ file: join(tempDir(), "copy.db") });
  expect((await as(hub).verify()).problems).toMatchObject([{ message: expect.stringContaining("fails its hash") }]);

  await meet();
  expect(await as(edge).status()).toMatchObject({ unread: 1 });
  const other = testNode();
  expect(await as(other).snapshotRestore({ file })).toMatchObject({ frames: 1 });
  for (const node of [edge, other]) expect(wordsIn(node.parts.home.dir, ["smuggled"])).toEqual([]);
  await hub.close();
  expect(await as(testNode({ home: home.dir })).verify()).toMatchObject({ ok: true });
});

test("a roster frame of an unknown action is not admitted without its body", () => {
  const { key, membership } = testNode().parts;
  const roster = membership.roster();
  const body = randomBytes(40);
  const change = {
    record: "ab".repeat(16),
    kind: KIND.grant,
    action: 9,
    parents: [],
    owner: "",
    bodyHash: hashBody(body),
  };
  const frame = signFrame(key, roster.log, {
    agent: "fleetmem",
    session: "s",
    time: 1,
    keyHash: "",
    changes: [change],
  });
  expect(objectionTo({ frame, bodies: [body] }, roster.log, roster)).toBeUndefined();
  expect(objectionTo({ frame, bodies: [null] }, roster.log, roster)?.message).toContain("without its body");
});
