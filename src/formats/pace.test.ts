import { expect, it } from "vitest";
import { as, testNode } from "../../test/support/nodes.js";
import { LIMITS } from "../limits.js";
import { Pace } from "./pace.js";

it("fits transactions to their time, and makes room once another process writes", async () => {
  const node = testNode();
  let nowMs = 0;
  const pauses = [];
  const after = (delayMs, task) => {
    pauses.push(delayMs);
    task();
    return () => {};
  };
  const pace = new Pace(node.parts.store, { now: () => nowMs, after });
  const atOneMsEach = () => pace.run(pace.cost, () => (nowMs += pace.cost));

  await atOneMsEach();
  expect(pace.cost).toBe(LIMITS.importHoldMs);
  await as(testNode({ home: node.parts.home.dir })).remember({ text: "From elsewhere" });
  await atOneMsEach();
  expect(pace.cost).toBe(LIMITS.importHoldMs / 2);
  expect(pauses.map((pauseMs) => pauseMs > 0)).toEqual([false, true]);
});
