import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { DOCUMENT } from "../../src/features/documents/kinds.js";
import { MEMORY } from "../../src/features/memory/kinds.js";
import { composeParcel, type Draft } from "../../src/log/compose.js";
import { type Parcel, parcelBytes, signEnvelope } from "../../src/log/frame.js";
import { ACTION } from "../../src/log/header.js";
import { EMPTY_CHAIN, nextChain, randomLogId, randomRecordId } from "../../src/log/ids.js";
import { NodeKey } from "../../src/log/keys.js";
import type { FrameLog } from "../../src/log/port.js";

/** An empty store. `twin` is the same store as another process would open it. */
export interface LogUnderTest {
  log: FrameLog;
  twin: FrameLog;
  events(): Promise<{ type: string; detail: object }[]>;
}

const KEY = NodeKey.fromSeed(Buffer.alloc(32, 7));
const PEER = NodeKey.fromSeed(Buffer.alloc(32, 8)).fingerprint;
const OTHER = NodeKey.fromSeed(Buffer.alloc(32, 9)).fingerprint;
let time = 1_700_000_000_000_000;

export function parcelIn(workspace: string, ...drafts: Partial<Draft>[]): Parcel {
  const whole = (drafts.length > 0 ? drafts : [{}]).map(({ action = ACTION.put, ...draft }) => ({
    record: randomRecordId(randomBytes),
    kind: MEMORY,
    action,
    parents: [],
    content:
      action <= ACTION.append ? { text: "Deploys need the VPN.", subject: "staging", path: "a.md", at: 0 } : undefined,
    ...draft,
  }));
  time += 1000;
  return composeParcel(KEY, randomBytes, { workspace, agent: "builder", session: "s", time, keyHash: "" }, whole);
}

const several = (count: number, workspace = "ops") => Array.from({ length: count }, () => parcelIn(workspace));
const idsOf = (parcels: readonly Parcel[]) => parcels.map(({ frame }) => frame.id);
const recordOf = (parcel: Parcel) => parcel.frame.header.changes[0].record;
const bare = (parcel: Parcel) => ({ frame: parcel.frame, bodies: parcel.bodies.map(() => null) });
const plain = (parcels: readonly Parcel[]) => parcels.map(({ frame, bodies }) => ({ bytes: frame.bytes, bodies }));
const cursorAt = (logId: string, position: number) => ({ logId, position, chain: String(position).padStart(64, "a") });

/** What sync may rely on, whatever a node stores its logs in. */
export function logContract(open: () => Promise<LogUnderTest>) {
  const bodiesOf = async (log: FrameLog, parcel: Parcel) =>
    (await log.parcels(parcel.frame.workspace, [parcel.frame.id], 0))[0].bodies;

  test("a workspace without a log reads as empty", async () => {
    const { log } = await open();
    const ids = idsOf(several(1));
    expect(await log.heads()).toEqual([]);
    expect(await log.heads(["ops"])).toEqual([]);
    expect(await log.chainAt("ops", 0)).toBe(EMPTY_CHAIN);
    expect(await log.chainAt("ops", 1)).toBeUndefined();
    expect(await log.entries("ops", 0, 10)).toEqual([]);
    expect(await log.parcels("ops", ids, 1000)).toEqual([]);
    expect(await log.lacking("ops", ids)).toEqual(ids);
    expect(await log.missingBodies("ops", 10)).toEqual([]);
    expect(await log.fillBodies("ops", [{ frame: ids[0], index: 0, bytes: Buffer.from("x") }])).toBe(0);
    expect(await log.localWorkspaces()).toEqual([]);
  });

  test("frames get consecutive positions and a chain, and remember who delivered them", async () => {
    const { log, twin } = await open();
    const parcels = several(5);
    const from = { peer: PEER, cursor: cursorAt(randomLogId(randomBytes), 3) };
    expect(await log.append({ workspace: "ops", parcels: parcels.slice(0, 2) })).toBe(2);
    expect(await log.append({ workspace: "ops", parcels: parcels.slice(2), from })).toBe(3);

    const ids = idsOf(parcels);
    const entries = ids.map((id, n) => ({ position: n + 1, id, signer: KEY.fingerprint, source: n < 2 ? null : PEER }));
    expect(await twin.entries("ops", 0, 10)).toEqual(entries);
    expect(await twin.entries("ops", 1, 2)).toEqual(entries.slice(1, 3));
    expect(await twin.chainAt("ops", 2)).toBe(ids.slice(0, 2).reduce(nextChain, EMPTY_CHAIN));
    expect(await twin.chainAt("ops", 6)).toBeUndefined();
    expect(await twin.heads()).toEqual([
      {
        workspace: "ops",
        logId: expect.stringMatching(/^[0-9a-f]{32}$/),
        position: 5,
        chain: ids.reduce(nextChain, EMPTY_CHAIN),
      },
    ]);
  });

  test("a frame is stored once, however often it comes", async () => {
    const { log } = await open();
    const [a, b, c] = several(3);
    expect(await log.append({ workspace: "ops", parcels: [a, a, b] })).toBe(2);
    expect(await log.lacking("ops", idsOf([c, a, b]))).toEqual(idsOf([c]));
    expect(await log.append({ workspace: "ops", parcels: [b, c, a] })).toBe(1);
    expect(await log.append({ workspace: "ops", parcels: [a] })).toBe(0);
    expect((await log.entries("ops", 0, 10)).map(({ id }) => id)).toEqual(idsOf([a, b, c]));
  });

  test("workspaces share nothing, whatever they are called", async () => {
    const { log } = await open();
    const names = ["ops", "OPS", "日本語 🙂", "a'b\"c\\d,{e}", "nul\0byte", "null"];
    const parcels = names.map((name) => parcelIn(name));
    await Promise.all(parcels.map((parcel, n) => log.append({ workspace: names[n], parcels: [parcel] })));
    const heads = await log.heads();
    expect(heads.map(({ workspace, position }) => [workspace, position]).sort()).toEqual(
      names.map((name) => [name, 1]).sort(),
    );
    expect(new Set(heads.map(({ logId }) => logId)).size).toBe(names.length);
    for (const [n, name] of names.entries()) {
      expect((await log.heads([name, "absent"])).map(({ workspace }) => workspace)).toEqual([name]);
      expect(idsOf(await log.parcels(name, idsOf(parcels), 1e6))).toEqual([parcels[n].frame.id]);
      expect(await log.lacking(name, idsOf(parcels))).toEqual(idsOf(parcels.toSpliced(n, 1)));
    }
  });

  test("parcels come back byte for byte, in the order asked, within a bound of bytes", async () => {
    const { log } = await open();
    const mixed = parcelIn("ops", {}, { action: ACTION.forget }, {});
    const [a, b] = several(2);
    await log.append({ workspace: "ops", parcels: [a, mixed, b] });
    const asked = [b, mixed, a];
    expect(plain(await log.parcels("ops", idsOf(asked), 1e6))).toEqual(plain(asked));
    expect(idsOf(await log.parcels("ops", idsOf(asked), 0))).toEqual(idsOf([b]));
    expect(idsOf(await log.parcels("ops", idsOf(asked), parcelBytes(b)))).toEqual(idsOf([b]));
    expect(idsOf(await log.parcels("ops", idsOf(asked), parcelBytes(b) + 1))).toEqual(idsOf([b, mixed]));
  });

  test("a frame from a later release is kept and forwarded with its bodies", async () => {
    const { log } = await open();
    const frame = { ...signEnvelope(KEY, "ops", 99, Buffer.from("new")), header: undefined };
    const parcels = [{ frame, bodies: [null, Buffer.from([0, 255, 92])] }, parcelIn("ops", { content: { text: 5 } })];
    expect(await log.append({ workspace: "ops", parcels })).toBe(2);
    expect(plain(await log.parcels("ops", idsOf(parcels), 1e6))).toEqual(plain(parcels));
  });

  test("a cursor belongs to a peer, a workspace and a log id, and never moves backwards", async () => {
    const { log, twin } = await open();
    const [first, second] = [randomLogId(randomBytes), randomLogId(randomBytes)];
    const move = (workspace, peer, cursor, parcels = []) => log.append({ workspace, parcels, from: { peer, cursor } });
    await move("ops", PEER, cursorAt(first, 5), several(1));
    await move("ops", PEER, cursorAt(first, 3));
    await move("ops", PEER, cursorAt(second, 1));
    await move("web", PEER, cursorAt(first, 9));
    await move("ops", OTHER, cursorAt(first, 7));
    const ops = [cursorAt(second, 1), cursorAt(first, 5)].map((cursor) => ({ workspace: "ops", ...cursor }));
    expect(await twin.cursors(PEER, ["ops"])).toEqual(ops);
    expect(await twin.cursors(PEER)).toEqual([...ops, { workspace: "web", ...cursorAt(first, 9) }]);
    await move("ops", PEER, cursorAt(first, 5));
    expect(await twin.cursors(PEER, ["ops"])).toEqual(ops.toReversed());
    expect((await twin.heads()).map(({ workspace }) => workspace)).toEqual(["ops"]);
  });

  test("a cursor that went back since it was read does not jump over what went with it", async () => {
    const { log } = await open();
    const logId = randomLogId(randomBytes);
    const move = (was, to, parcels) =>
      log.append({ workspace: "ops", parcels, from: { peer: PEER, cursor: cursorAt(logId, to), was } });
    await move(0, 2, several(2));
    expect(await move(6, 7, several(1))).toBe(1);
    await move(6, 8, []);
    expect(await log.cursors(PEER)).toMatchObject([{ position: 2 }]);
    await move(2, 4, several(2));
    expect(await log.cursors(PEER)).toMatchObject([{ position: 4 }]);
  });

  test("writers that race leave one unbroken chain, and a reader that follows them skips nothing", async () => {
    const { log, twin } = await open();
    const parcels = several(120);
    const write = async (writer: FrameLog, start: number) => {
      let added = 0;
      // Neighbours overlap, as edges do that relay the same frames.
      for (let at = start; at < parcels.length; at += 12) {
        added += await writer.append({ workspace: "ops", parcels: parcels.slice(at, at + 3) });
      }
      return added;
    };
    const writing = Promise.all([0, 2, 4, 6, 8, 10].map((start, n) => write(n % 2 ? log : twin, start)));
    const read = [];
    await expect
      .poll(async () => read.push(...(await twin.entries("ops", read.at(-1)?.position ?? 0, 50))), { interval: 1 })
      .toBe(parcels.length);
    expect((await writing).reduce((a, b) => a + b)).toBe(parcels.length);
    expect(read.map(({ position }) => position)).toEqual(parcels.map((_, n) => n + 1));
    expect(read.map(({ id }) => id).sort()).toEqual(idsOf(parcels).sort());
    expect(await log.heads()).toMatchObject([{ chain: read.map(({ id }) => id).reduce(nextChain, EMPTY_CHAIN) }]);
  });

  test("of those that renew one log id, one succeeds, and the entries stay", async () => {
    const { log, twin } = await open();
    await log.append({ workspace: "ops", parcels: several(2) });
    const [before] = await log.heads();
    const renewed = await Promise.all([log, twin].map((each) => each.renewLogId("ops", before.logId)));
    expect(renewed.sort()).toEqual([false, true]);
    const [after] = await log.heads();
    expect(after.logId).not.toBe(before.logId);
    expect(after).toEqual({ ...before, logId: after.logId });
  });

  test("a changed history is recorded as an event", async () => {
    const { log, events } = await open();
    const detail = { workspace: "ops", node: PEER, seenBy: OTHER };
    await log.noteHistoryChanged(detail);
    expect(await events()).toMatchObject([{ type: "history_changed", detail }]);
  });

  test("a live version's missing body is wanted, and filled in only by the right bytes", async () => {
    const { log } = await open();
    const parcel = parcelIn("ops", {}, {});
    const { id } = parcel.frame;
    await log.append({ workspace: "ops", parcels: [{ frame: parcel.frame, bodies: [parcel.bodies[0], null] }] });
    expect(await log.missingBodies("ops", 10)).toEqual([{ frame: id, index: 1 }]);
    const right = { frame: id, index: 1, bytes: parcel.bodies[1] };
    const others = [
      { ...right, bytes: parcel.bodies[0] },
      { ...right, index: 9 },
      { ...right, index: 0, bytes: parcel.bodies[0] },
    ];
    expect(await log.fillBodies("ops", others)).toBe(0);
    expect(await log.fillBodies("ops", [right, right])).toBe(1);
    expect(await log.missingBodies("ops", 10)).toEqual([]);
    expect(await bodiesOf(log, parcel)).toEqual(parcel.bodies);
  });

  test("asking again reaches every missing body", async () => {
    const { log } = await open();
    await log.append({ workspace: "ops", parcels: several(6).map(bare) });
    const reached = new Set();
    const ask = async () => {
      const refs = await log.missingBodies("ops", 2);
      expect(refs).toHaveLength(2);
      for (const { frame } of refs) reached.add(frame);
      return reached.size;
    };
    await expect.poll(ask, { interval: 1 }).toBe(6);
  });

  test.each(["before", "after"])("the body of a version superseded %s it came is not wanted", async (when) => {
    const { log } = await open();
    const old = parcelIn("ops");
    const revised = parcelIn("ops", { record: recordOf(old), parents: [old.frame.id] });
    for (const parcel of when === "before" ? [revised, bare(old)] : [bare(old), revised]) {
      await log.append({ workspace: "ops", parcels: [parcel] });
    }
    expect(await log.missingBodies("ops", 10)).toEqual([]);
  });

  test("a purge erases every version's body, and none of them returns", async () => {
    const { log } = await open();
    const first = parcelIn("ops");
    const record = recordOf(first);
    const [second, late] = [1, 2].map(() => parcelIn("ops", { record, parents: [first.frame.id] }));
    const purge = parcelIn("ops", { record, action: ACTION.purge, parents: [second.frame.id] });
    for (const parcel of [first, second, purge, late]) await log.append({ workspace: "ops", parcels: [parcel] });
    expect(await log.fillBodies("ops", [{ frame: second.frame.id, index: 0, bytes: second.bodies[0] }])).toBe(0);
    for (const parcel of [first, second, late]) expect(await bodiesOf(log, parcel)).toEqual([null]);
    expect(await log.missingBodies("ops", 10)).toEqual([]);
  });

  test("a document that is written again after a purge keeps its new text", async () => {
    const { log } = await open();
    const old = parcelIn("ops", { kind: DOCUMENT });
    const same = { kind: DOCUMENT, record: recordOf(old) };
    const purge = parcelIn("ops", { ...same, action: ACTION.purge, parents: [old.frame.id] });
    const anew = parcelIn("ops", { ...same, parents: [purge.frame.id] });
    for (const parcel of [anew, old, purge]) await log.append({ workspace: "ops", parcels: [parcel] });
    expect(await bodiesOf(log, old)).toEqual([null]);
    expect(await bodiesOf(log, anew)).toEqual(anew.bodies);
  });

  test("a watcher hears of appends by this process and by others, once they can be read", async () => {
    const { log, twin } = await open();
    const heard = new Map();
    const stop = log.watch(async (workspace) => heard.set(workspace, (await log.heads([workspace]))[0]?.position));
    await log.append({ workspace: "ops", parcels: several(2) });
    await twin.append({ workspace: "web", parcels: several(1, "web") });
    await expect.poll(() => Object.fromEntries(heard)).toEqual({ ops: 2, web: 1 });
    stop();
  });
}
