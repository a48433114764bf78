import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { as, digests, movableClock, testNode } from "../../../test/support/nodes.js";
import { systemClock } from "../../environment.js";
import { DAY_MS, LIMITS } from "../../limits.js";
import { snapshotsDir } from "../../store/snapshots.js";

async function nodeWithOldText() {
  const clock = movableClock(systemClock);
  const node = testNode({ clock });
  const revised = await as(node).remember({ text: "first draft" });
  await as(node).revise({ id: revised.id, text: "second draft" });
  const forgotten = await as(node).remember({ text: "a mistake" });
  await as(node).forget({ id: forgotten.id });
  /** Lets time pass on a node that is in use, so that no gap looks like a jump. */
  const live = async (days) => {
    for (let day = 0; day < days; day++) {
      await as(node).gc({ dryRun: true });
      clock.move(DAY_MS);
    }
  };
  return { node, clock, live, revised: revised.id, forgotten: forgotten.id };
}

const historyOf = async (node, id) => (await as(node).history({ id })).versions.map(({ text }) => text);

test("only text past the window goes, and its snapshot can undo that", async () => {
  const { node, live, revised, forgotten } = await nodeWithOldText();
  await live(29);
  expect(await as(node).gc()).toMatchObject({ erased: 0, snapshot: null });
  await as(node).revise({ id: revised, text: "third draft" });
  await live(2);
  const before = await digests(node);

  const { erased, snapshot } = await as(node).gc();
  expect(erased).toBe(2);
  expect(await historyOf(node, revised)).toEqual([null, "second draft", "third draft"]);
  await expect(as(node).restore({ id: forgotten })).rejects.toThrow("past the retention window");
  expect(await digests(node)).toEqual(before);
  expect(await as(node).verify()).toMatchObject({ ok: true });

  expect(await as(node).snapshotRestore({ file: snapshot })).toMatchObject({ frames: 0, bodies: 2 });
  expect(await historyOf(node, revised)).toEqual(["first draft", "second draft", "third draft"]);
  expect((await as(node).list()).total).toBe(1);
  expect(await as(node).gc()).toMatchObject({ erased: 0 });
  expect(await as(node).verify()).toMatchObject({ ok: true });
});

test("two collections at once take one snapshot", async () => {
  const { node, clock, live } = await nodeWithOldText();
  await live(31);
  const other = testNode({ clock, home: node.parts.home.dir });
  const reports = await Promise.all([as(node).gc(), as(other).gc()]);
  expect(reports.map(({ erased }) => erased).sort()).toEqual([0, 2]);
  expect(readdirSync(snapshotsDir(node.parts.home))).toHaveLength(1);
});

test("a clock that leaps ahead and is put right costs nothing", async () => {
  const { node, clock, live, forgotten } = await nodeWithOldText();
  await live(1);
  clock.move(400 * DAY_MS);
  expect(await as(node).gc()).toMatchObject({ expired: 2, erased: 0, pausedUntil: expect.any(String) });
  expect((await as(node).status()).events[0].type).toBe("clock_jumped");
  clock.move(-400 * DAY_MS);
  expect(await as(node).gc()).toMatchObject({ expired: 0 });
  expect(await as(node).restore({ id: forgotten })).toMatchObject({ created: true });
});

test("a pause ends by itself after a day", async () => {
  const { node, clock, live } = await nodeWithOldText();
  await live(1);
  clock.move(400 * DAY_MS);
  await live(1);
  expect(await as(node).gc()).toMatchObject({ erased: 2, pausedUntil: null });
});

test("nothing is erased when the snapshot cannot be written", async () => {
  const { node, live, revised } = await nodeWithOldText();
  await live(31);
  writeFileSync(snapshotsDir(node.parts.home), "in the way");
  await expect(as(node).gc()).rejects.toMatchObject({ code: "storage_failed" });
  expect(await historyOf(node, revised)).toEqual(["first draft", "second draft"]);
});

test("collection rotates its own snapshots, and leaves those that were asked for", async () => {
  const { node, live, revised } = await nodeWithOldText();
  await as(node).configSet({ key: "retention", value: "1d" });
  const { file } = await as(node).snapshotCreate();
  const taken = [];
  for (let round = 0; round <= LIMITS.gcSnapshotsKept; round++) {
    await as(node).revise({ id: revised, text: `draft ${round}` });
    await live(2);
    taken.push((await as(node).gc({ force: true })).snapshot);
  }
  expect((await as(node).snapshotList()).results.map((found) => found.file)).toEqual([
    ...taken.slice(1).reverse(),
    file,
  ]);
  expect(existsSync(taken[0])).toBe(false);
});

test("the worker collects by itself", async () => {
  const { node, live, revised } = await nodeWithOldText();
  await live(31);
  node.startWorker();
  await expect.poll(() => historyOf(node, revised)).toEqual([null, "second draft"]);
  expect((await as(node).snapshotList()).results).toMatchObject([{ kind: "gc" }]);
});
