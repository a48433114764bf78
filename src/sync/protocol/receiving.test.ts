import { expect, test } from "vitest";
import { as, digests, joined, listen, testNode } from "../../../test/support/nodes.js";
import { LIMITS } from "../../limits.js";
import { startOf } from "./cursor.js";
import { toWire } from "./messages.js";
import { receive } from "./receiving.js";

const FRAMES = 2 * LIMITS.pieceFrames + 50;

/** An edge with several pieces' worth of frames that its hub lacks, and the batch that holds them all. */
async function longBatch() {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  const writer = as(edge, { local: true });
  await Promise.all(Array.from({ length: FRAMES }, (_, n) => writer.remember({ text: `Deploy ${n}` })));
  const { log, key } = edge.parts;
  const [head] = await log.heads(["ops"]);
  const ids = (await log.entries("ops", 0, FRAMES)).map(({ id }) => id);
  const entries = (await log.parcels("ops", ids, 1e9)).map(toWire);
  const pair = { log: hub.parts.log, self: hub.parts.key.fingerprint, peer: key.fingerprint };
  const take = (sent) =>
    receive(
      pair,
      { workspace: "ops", cursors: [], batch: { after: startOf(head.logId), entries: sent } },
      hub.parts.membership.roster(),
    );
  const cursor = async () => (await hub.parts.log.cursors(key.fingerprint, ["ops"]))[0];
  return { hub, edge, head, ids, entries, take, cursor };
}

test("a long batch is stored up to a bad signature, and an overlapping one finishes it", async () => {
  const { hub, edge, head, entries, take, cursor } = await longBatch();
  const at = LIMITS.pieceFrames + 10;
  const frame = Buffer.from(entries[at].frame);
  frame[frame.length - 40] ^= 1;
  expect(await take(entries.with(at, { ...entries[at], frame }))).toMatchObject({
    stored: at,
    fault: { code: "verify_failed" },
  });
  expect(await cursor()).toMatchObject({ position: at });

  expect(await take(entries)).toMatchObject({ stored: FRAMES - at, lacks: [] });
  expect(await cursor()).toEqual(head);
  expect(await digests(hub)).toEqual(await digests(edge));
});

test("a lacking frame stops the pieces behind it, which are then lacking too", async () => {
  const { ids, entries, take, cursor } = await longBatch();
  expect(await take(entries.with(7, ids[7]))).toMatchObject({ stored: 7, lacks: ids.slice(7) });
  expect(await cursor()).toMatchObject({ position: 7 });
});

test("when a later transaction of a piece fails, the cursor has not passed what is stored", async () => {
  const { hub, head, entries, take, cursor } = await longBatch();
  const { db } = hub.parts.store;
  db.exec(`CREATE TEMP TRIGGER refuse BEFORE INSERT ON frames WHEN new.position = ${LIMITS.pieceFrames}
    BEGIN SELECT raise(ABORT, 'refused'); END`);
  await expect(take(entries)).rejects.toThrow(/refused/);
  expect((await hub.parts.log.heads(["ops"]))[0].position).toBeGreaterThan(0);
  expect(await cursor()).toBeUndefined();

  db.exec("DROP TRIGGER refuse");
  await take(entries);
  expect(await cursor()).toEqual(head);
  expect((await as(hub).list()).total).toBe(FRAMES);
});
