import { expect, test } from "vitest";
import { systemClock } from "../../src/environment.js";
import { as, digests, joined, listen, movableClock, testNode } from "../support/nodes.js";

test("contract 10: a fast clock does not make the other edit vanish", async () => {
  const hub = testNode();
  await listen(hub);
  const fastClock = movableClock(systemClock);
  const [slow, fast] = [await joined(hub, "slow"), await joined(hub, "fast", {}, { clock: fastClock })];
  const syncAll = async () => {
    for (const edge of [slow, fast, slow]) await as(edge).sync();
  };
  const { id } = await as(slow).remember({ text: "The limit is 10." });
  await syncAll();
  fastClock.move(365 * 86_400_000);

  const ahead = await as(fast, { local: true }).revise({ id, text: "The limit is 20." });
  await as(slow, { local: true }).revise({ id, text: "The limit is 50." });
  await syncAll();
  for (const node of [hub, slow, fast]) {
    expect(await as(node).get({ id })).toMatchObject({
      text: "The limit is 20.",
      conflicts: [{ text: "The limit is 50." }],
    });
    expect((await as(node).status()).workspaces).toMatchObject([{ conflicts: 1 }]);
  }

  // An edit based on one head leaves the other standing.
  await as(fast).revise({ id, text: "The limit is 25.", base: ahead.version });
  expect((await as(slow).get({ id })).conflicts).toMatchObject([{ text: "The limit is 50." }]);

  // A write that has seen both resolves it, though its clock is a year behind, and it has not adopted the fast one.
  await as(slow).revise({ id, text: "The limit is 30." });
  await syncAll();
  const resolved = await as(fast).get({ id });
  expect(resolved).toMatchObject({ text: "The limit is 30.", conflicts: [] });
  expect(Date.parse(resolved.updatedAt)).toBeLessThan(Date.now() + 3_600_000);
  expect((await as(fast).history({ id })).versions).toHaveLength(5);
  expect(await digests(fast)).toEqual(await digests(slow));
});
