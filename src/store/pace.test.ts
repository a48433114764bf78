import { expect, it } from "vitest";
import { as, testNode } from "../../test/support/nodes.js";
import { LIMITS } from "../limits.js";
import { Pace } from "./pace.js";

function paced() {
  const node = testNode();
  const time = { nowMs: 1000, pauses: [] };
  const after = (delayMs, task) => {
    time.pauses.push(delayMs);
    time.nowMs += delayMs;
    task();
    return () => {};
  };
  const pace = new Pace(node.parts.store, { now: () => time.nowMs, after });
  const work = (cost, msEach) => pace.run(cost, () => (time.nowMs += cost * msEach));
  return { node, pace, time, work };
}

it("fits transactions to their time, and shortens them once another process writes", async () => {
  const { node, pace, work } = paced();
  await work(pace.cost, 1);
  expect(pace.cost).toBe(LIMITS.bulkHoldMs);
  await as(testNode({ home: node.parts.home.dir })).remember({ text: "From elsewhere" });
  await work(pace.cost, 1);
  expect(pace.cost).toBe(LIMITS.sliceMs);
});

it("grows step by step, however quick one transaction was", async () => {
  const { pace, work } = paced();
  const first = pace.cost;
  await work(first, 0);
  expect(pace.cost).toBe(2 * first);
});

it("leaves the lock free for longer than a writer's poll, but not after every short transaction", async () => {
  const { time, work } = paced();
  await Promise.all([work(50, 1), work(1, 1), work(1, 1)]);
  expect(time.pauses.map((pauseMs) => pauseMs > LIMITS.lockPollMs)).toEqual([false, true, false]);
});
