import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { systemClock } from "../../src/environment.js";
import { DAY_MS } from "../../src/limits.js";
import { as, digests, joined, listen, movableClock, tempDir, testNode } from "../support/nodes.js";

// Incident: a deleted conclusion returns and drives a deployment.

const CONCLUSION = "The migration is safe to run in production.";
const recalled = async (node) => (await as(node, { local: true }).recall({ query: "migration" })).results;

async function fleetThatKnows() {
  const clock = movableClock(systemClock);
  const hub = testNode({ clock });
  await listen(hub);
  const { id } = await as(hub).remember({ text: CONCLUSION });
  const laptop = await joined(hub, "laptop", {}, { clock });
  expect(await recalled(laptop)).toHaveLength(1);
  return { clock, hub, laptop, id };
}

test("a laptop that returns after the window, with an edit of its own, does not bring it back", async () => {
  const { clock, hub, laptop, id } = await fleetThatKnows();
  await as(hub).forget({ id });
  clock.move(90 * DAY_MS);
  expect(await as(hub).gc({ force: true })).toMatchObject({ erased: 1 });

  const offline = as(laptop, { local: true });
  await offline.revise({ id, text: `${CONCLUSION} Really.` });
  await offline.remember({ text: "Written on the train." });
  expect((await offline.list()).freshness.needsReseed).toBe(true);
  expect((await as(hub).status()).edges).toMatchObject([{ name: "laptop", needsReseed: true }]);

  expect(await as(laptop).sync()).toMatchObject({ reseeded: true });
  for (const node of [hub, laptop]) {
    expect(await recalled(node)).toEqual([]);
    expect(await as(node).list()).toMatchObject({
      results: [{ text: "Written on the train." }],
      freshness: { needsReseed: false },
    });
  }
  expect(await digests(laptop)).toEqual(await digests(hub));
});

test("nor does a snapshot from before the forget", async () => {
  const { clock, hub, laptop, id } = await fleetThatKnows();
  const { file } = await as(hub).snapshotCreate();
  await as(hub).forget({ id });
  clock.move(90 * DAY_MS);
  await as(hub).gc({ force: true });
  await as(hub).snapshotRestore({ file });
  await as(laptop).sync();
  expect([await recalled(hub), await recalled(laptop)]).toEqual([[], []]);
});

test("nor an old copy of a whole home", async () => {
  const { clock, hub, laptop, id } = await fleetThatKnows();
  await laptop.close();
  const backup = tempDir();
  cpSync(laptop.parts.home.dir, backup, { recursive: true });
  const current = testNode({ home: laptop.parts.home.dir, clock });
  await as(current).forget({ id });
  await current.close();

  const restored = testNode({ home: backup, clock });
  await as(restored).sync();
  expect([await recalled(hub), await recalled(restored)]).toEqual([[], []]);
});
