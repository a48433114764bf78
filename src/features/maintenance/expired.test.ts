import { expect, test } from "vitest";
import { wordsIn } from "../../../test/support/disk.js";
import { as, digests, joined, listen, movableClock, testNode } from "../../../test/support/nodes.js";
import { systemClock } from "../../environment.js";
import { DAY_MS } from "../../limits.js";

const TEXT = "The door code is xylophonequartz.";
const here = (node) => as(node, { local: true });
const texts = async (node, id) => (await here(node).history({ id })).versions.map(({ text }) => text);
const collectOn = (node) => as(node).configSet({ key: "retention.expired", value: "collect" });
const gc = (node) => as(node).gc({ force: true });

/** A hub that collects expired text, and an edge that does not. Both hold a memory that lasts ten days. */
async function fleet() {
  const clock = movableClock(systemClock);
  const hubClock = movableClock(clock);
  const hub = testNode({ clock: hubClock });
  await listen(hub);
  await collectOn(hub);
  const { id } = await as(hub).remember({ text: TEXT, expires: "10d", tags: ["door"] });
  return { hub, edge: await joined(hub, "edge", {}, { clock }), id, clock, hubClock };
}

test("expired text goes one window after its expiry, only where the setting says so, and a snapshot undoes that", async () => {
  const { hub, edge, id, clock } = await fleet();
  await as(hub).remember({ text: "This one lasts." });
  clock.move(39 * DAY_MS);
  expect(await gc(hub)).toMatchObject({ expired: 0 });
  clock.move(2 * DAY_MS);
  expect(await as(hub).gc({ dryRun: true, force: true })).toMatchObject({ expired: 1, erased: 0 });
  const { erased, snapshot } = await gc(hub);
  expect([erased, (await gc(edge)).erased]).toEqual([1, 0]);

  await as(edge).sync();
  expect([await texts(hub, id), await texts(edge, id)]).toEqual([[null], [TEXT]]);
  expect(await digests(hub)).toEqual(await digests(edge));
  await expect(here(hub).get({ id })).rejects.toThrow("its text was collected");
  expect(await as(hub).rebuild()).toMatchObject({ mended: 0, indexed: 1 });
  expect(await as(hub).status()).toMatchObject({ unavailable: 0, workspaces: [{ memories: 1 }] });

  expect(await as(hub).snapshotRestore({ file: snapshot })).toMatchObject({ bodies: 1 });
  expect(await texts(hub, id)).toEqual([TEXT]);
  expect(await as(hub).verify()).toMatchObject({ ok: true });
});

test("a renewal that was made offline wins, however late it comes", async () => {
  const { hub, edge, id, clock } = await fleet();
  await here(edge).revise({ id, text: TEXT, expires: "400d" });
  clock.move(41 * DAY_MS);
  expect(await gc(hub)).toMatchObject({ erased: 1 });
  await as(edge).sync();
  expect((await here(hub).list()).results).toMatchObject([{ id, text: TEXT, conflicts: [] }]);
  expect(await as(hub).verify()).toMatchObject({ ok: true });
});

test("a node that joins later does not go on asking for it, and a purge still reaches the snapshot", async () => {
  const { hub, id, clock } = await fleet();
  clock.move(41 * DAY_MS);
  await gc(hub);
  const newcomer = await joined(hub, "newcomer", {}, { clock });
  expect(await as(newcomer).status()).toMatchObject({ unavailable: 0 });
  expect(await as(newcomer).verify()).toMatchObject({ ok: true });
  await as(hub).forget({ id, purge: true });
  expect(wordsIn(hub.parts.home.dir, ["xylophonequartz"])).toEqual([]);
});

test("what a clock far ahead collected is fetched again once it is right, and no peer believed it", async () => {
  const { hub, edge, id, hubClock } = await fleet();
  hubClock.move(400 * DAY_MS);
  expect(await gc(hub)).toMatchObject({ erased: 1 });
  const newcomer = await joined(hub, "newcomer");
  expect(await as(newcomer).status()).toMatchObject({ unavailable: 1 });
  hubClock.move(-400 * DAY_MS);
  await gc(hub);
  for (const node of [edge, newcomer]) await as(node).sync();
  expect([await texts(hub, id), await texts(newcomer, id)]).toEqual([[TEXT], [TEXT]]);
});

test("a memory from a clock that is a year back has its window, and equal puts leave no conflict behind", async () => {
  const { hub, edge, clock } = await fleet();
  const behind = movableClock(clock);
  behind.move(-365 * DAY_MS);
  const late = await joined(hub, "late", {}, { clock: behind });
  for (const node of [late, edge]) await here(node).remember({ text: "Twice.", key: "once", expires: "1d" });
  await here(late).remember({ text: "Expired on arrival.", expires: "1d" });
  for (const node of [late, edge]) await as(node).sync();
  expect(await gc(hub)).toMatchObject({ erased: 0 });
  clock.move(32 * DAY_MS);
  expect(await gc(hub)).toMatchObject({ erased: 3 });
  expect(await as(hub).status()).toMatchObject({ workspaces: [{ conflicts: 0 }] });
  expect(await as(hub).verify()).toMatchObject({ ok: true });
});
