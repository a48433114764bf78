import { expect, test } from "vitest";
import { DECISION } from "../../decisions/kinds.js";
import { withSuccessors } from "./order.js";
import { WEIGHTS } from "./weights.js";

const decision = (ref: number) => ({ ref, id: String(ref).padStart(6, "0"), kind: DECISION, changedAt: 0, born: 0 });
const hit = (ref: number, score: number) => ({ candidate: decision(ref), score, parts: {}, factors: {}, coherence: 0 });

/** The refs in their new order, and how often successors were looked up. */
function ordered(hits, successors: (ref: number) => number[]) {
  let lookups = 0;
  const lookUp = ({ ref }) => {
    lookups++;
    return successors(ref).map(decision);
  };
  return { refs: withSuccessors(hits, lookUp, WEIGHTS).map(({ candidate }) => candidate.ref), lookups };
}

test("the end of a chain of 20,000 decisions comes first", () => {
  const { refs, lookups } = ordered([hit(1, 1)], (ref) => (ref < 20_000 ? [ref + 1] : []));
  expect([refs[0], refs.at(-1), lookups]).toEqual([20_000, 1, 20_000]);
});

test("each decision is looked at once, however many paths lead to it", () => {
  const { refs, lookups } = ordered([hit(1, 2), hit(5, 1)], (ref) =>
    [ref + 3, ref + 2, ref + 1].filter((next) => next <= 30),
  );
  expect(refs).toEqual(Array.from({ length: 30 }, (_, n) => 30 - n));
  expect(lookups).toBe(30);
});

test("a cycle is cut where it comes back to the best match", () => {
  expect(ordered([hit(1, 2), hit(3, 1)], (ref) => [(ref % 3) + 1]).refs).toEqual([3, 2, 1]);
});
