import { expect, test, vi } from "vitest";
import { tamper } from "../../../test/support/disk.js";
import { as, digests, joined, listen, testNode } from "../../../test/support/nodes.js";
import { systemClock } from "../../environment.js";
import { LIMITS } from "../../limits.js";
import { saveSetting, setting } from "../../store/settings.js";
import { recordMarkers } from "../../workflows/preflight/workspace.js";
import { rebuildViews } from "./rebuild.js";

const FORGET_INDEX =
  "INSERT INTO text_index (text_index) VALUES ('delete-all'); DELETE FROM text_waiting; DELETE FROM text_traces; DELETE FROM text_totals";
const FORGET_VIEWS = `DELETE FROM records; DELETE FROM versions; DELETE FROM tags; DELETE FROM tallies;
  DELETE FROM retired_bodies; ${FORGET_INDEX}`;

async function filledNode(options = {}) {
  const node = testNode(options);
  const { id } = await as(node).remember({ text: "Deploys need the VPN.", tags: ["network"] });
  await as(node).revise({ id, text: "Deploys need the new VPN." });
  await as(node).forget({ id: (await as(node).remember({ text: "Deploys are frozen." })).id });
  await as(node).remember({ text: "Deploys run at noon.", pin: true });
  return node;
}

async function answers(node) {
  const reads = [as(node).list(), as(node).list({ tag: "network" }), as(node).recall({ query: "deploys VPN" })];
  return [...(await Promise.all(reads)).map(({ results }) => results), await digests(node)];
}

test.each([
  ["every view emptied", FORGET_VIEWS],
  ["a forget hidden", "DELETE FROM versions WHERE action = 3; UPDATE versions SET superseded = 0 WHERE ref = 2"],
  ["an old version made current", "UPDATE versions SET superseded = 1 - superseded WHERE ref = 1"],
  ["a version moved to another record", "UPDATE versions SET ref = 3 WHERE ref = 1 AND superseded = 0"],
  ["a record renamed", "UPDATE records SET id = zeroblob(16) WHERE ref = 3"],
  ["an author changed", "UPDATE frames SET agent = 'someone' WHERE seq = 1"],
  ["a subject changed", "UPDATE records SET subject = 'other' WHERE ref = 3"],
  ["a tag moved", "UPDATE tags SET ref = 3"],
  ["a digest changed", "UPDATE tallies SET sum = zeroblob(32), memories = 9"],
  ["a live body marked for collection", "INSERT INTO retired_bodies SELECT max(slot), 0 FROM bodies"],
  ["a frame marked unread", "INSERT INTO unread_frames VALUES (5)"],
  ["the index's postings lost", "INSERT INTO text_index (text_index) VALUES ('delete-all'); DELETE FROM text_waiting"],
])("verify finds, and rebuild mends: %s", async (_, statements) => {
  const node = await filledNode();
  const before = await answers(node);
  expect(await as(node).verify()).toMatchObject({ ok: true });
  tamper(node.parts.store.file, statements);
  expect(await as(node).verify()).toMatchObject({ ok: false, hint: "Run `fleetmem rebuild`." });

  await as(node).rebuild();
  expect(await answers(node)).toEqual(before);
  expect(await as(node).verify()).toMatchObject({ ok: true });
  expect(await as(node).rebuild()).toMatchObject({ mended: 0, indexed: 2 });
});

test("writes go on during a rebuild, and none is lost or indexed twice", async () => {
  // Each look at this clock ends the slice, so the rebuild makes way as often as it can.
  let nowMs = Date.now();
  const after = (delayMs, task, options) => systemClock.after(delayMs > LIMITS.sliceMs ? delayMs : 0, task, options);
  const node = testNode({ clock: { after, now: () => (nowMs += LIMITS.sliceMs) } });
  const written = await Promise.all(
    Array.from({ length: 120 }, (_, n) => as(node).remember({ text: `old fact ${n}` })),
  );
  tamper(node.parts.store.file, "UPDATE tallies SET memories = 0");

  let isDone = false;
  const rebuilt = as(node)
    .rebuild()
    .finally(() => (isDone = true));
  let notices = 0;
  for (let n = 0; !isDone; n++) {
    await as(node).revise({ id: written[(n * 37) % written.length].id, text: `new fact ${n}` });
    notices += Number(/rebuilt/.test((await as(node).recall({ query: "fact" })).notice ?? ""));
  }
  expect(await rebuilt).toMatchObject({ mended: 1 });
  expect(notices).toBeGreaterThan(0);
  expect(await as(node).verify()).toMatchObject({ ok: true });
});

test("supersessions and markers hold at every step of a rebuild, also those written meanwhile", async () => {
  let nowMs = Date.now();
  const after = (delayMs, task, options) => systemClock.after(delayMs > LIMITS.sliceMs ? delayMs : 0, task, options);
  const node = testNode({ clock: { after, now: () => (nowMs += LIMITS.sliceMs) } });
  await Promise.all(Array.from({ length: 60 }, (_, n) => as(node).remember({ text: `fact ${n}` })));
  const decide = (n, supersedes?) =>
    as(node).decide({ decision: `Use plan ${n}.`, rationale: "It works.", supersedes });
  let latest = await decide(1, [(await decide(0)).id]);
  let marked = await as(node).remember({ text: "PENDING REPLY to mail 0" });
  const log = node.parts.records.logOf("ops");

  let isDone = false;
  const rebuilt = as(node)
    .rebuild()
    .finally(() => (isDone = true));
  let steps = 0;
  for (; !isDone; await as(node).status()) {
    await new Promise((resolve) => setImmediate(resolve));
    if (typeof setting(node.parts.store, "rebuilding")?.indexedTo !== "number") continue;
    const standing = (await as(node).decisions()).results.filter(({ supersededBy }) => supersededBy === null);
    expect(standing).toMatchObject([{ id: latest.id }]);
    expect(recordMarkers(node.parts, log, 9, nowMs)).toMatchObject({ count: 1, markers: [{ source: marked.id }] });
    latest = await decide(++steps + 1, [latest.id]);
    await as(node).revise({ id: marked.id, text: "Answered." });
    marked = await as(node).remember({ text: `PENDING REPLY to mail ${steps}` });
  }
  await rebuilt;
  expect(steps).toBeGreaterThan(0);
  expect(await as(node).verify()).toMatchObject({ ok: true });
});

test("a stale read is not run again on half an index", async () => {
  const hub = testNode();
  const { url, stop } = await listen(hub);
  await as(hub).remember({ text: "The deploy window is Tuesday." });
  const edge = await joined(hub, "edge");
  await stop();
  await as(edge).recall({ query: "deploy window", fresh: true });
  await as(hub, { agent: "pm" }).remember({ text: "The deploy window has moved." });
  tamper(edge.parts.store.file, FORGET_INDEX);
  saveSetting(edge.parts.store, "rebuilding", { indexedTo: 0, activeAt: Date.now() });
  await listen(hub, new URL(url).host);
  await as(edge).sync();
  await as(edge).obligations();
  await as(edge).rebuild();
  expect((await as(edge).obligations()).results).toMatchObject([{ changes: [expect.anything()] }]);
});

test("an upgrade folds the frames that the release before could not read", async () => {
  const old = await filledNode();
  const before = await answers(old);
  tamper(
    old.parts.store.file,
    `${FORGET_VIEWS}; INSERT INTO unread_frames SELECT seq FROM frames; UPDATE frames SET time = NULL, agent = NULL, session = NULL`,
  );
  saveSetting(old.parts.store, "unreadTried", { release: "0.0.1", seq: 5 });
  await old.close();

  const upgraded = testNode({ home: old.parts.home.dir });
  expect(await answers(upgraded)).toEqual(before);
  expect(await as(upgraded).status()).toMatchObject({ unread: 0 });
});

test("the next process finishes a rebuild that was killed", async () => {
  const old = await filledNode();
  const before = await answers(old);
  tamper(old.parts.store.file, FORGET_INDEX);
  saveSetting(old.parts.store, "rebuilding", { indexedTo: 0, activeAt: Date.now() - LIMITS.leaseMs });
  await old.close();
  expect(await answers(testNode({ home: old.parts.home.dir }))).toEqual(before);
});

test("a takeover that fails at its first write leaves the rebuild to the next process", async () => {
  const { parts } = await filledNode();
  const abandoned = { indexedTo: 0, activeAt: Date.now() - LIMITS.leaseMs };
  saveSetting(parts.store, "rebuilding", abandoned);
  const timers = new Set<() => void>();
  const after = (_delayMs, task) => {
    timers.add(task);
    return () => timers.delete(task);
  };
  vi.spyOn(parts.store, "write").mockImplementationOnce(() => {
    throw new Error("the disk is full");
  });

  await expect(rebuildViews({ ...parts, clock: { ...systemClock, after } })).rejects.toThrow("the disk is full");
  for (const task of [...timers]) task();
  expect(setting(parts.store, "rebuilding")).toEqual(abandoned);
});

test("views are not built from an altered log", async () => {
  const node = await filledNode();
  tamper(node.parts.store.file, "UPDATE bodies SET bytes = CAST(replace(bytes, 'noon', 'dawn') AS BLOB)");
  await expect(as(node).rebuild()).rejects.toMatchObject({
    code: "verify_failed",
    hint: expect.stringContaining("reseed"),
  });
});
