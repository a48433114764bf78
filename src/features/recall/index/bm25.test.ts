import fc from "fast-check";
import { expect, test } from "vitest";
import { scoreAll, termScores } from "./bm25.js";
import { postingOf } from "./posting.js";

test("scoring all records at once gives each the sum of its own terms, however far apart their refs are", () => {
  const ref = fc.oneof(
    fc.integer({ min: 1, max: 20 }),
    fc.integer({ min: 4090, max: 4100 }),
    fc.integer({ min: 1, max: 2e6 }),
  );
  fc.assert(
    fc.property(fc.array(fc.uniqueArray(ref, { maxLength: 30 }), { maxLength: 5 }), (lists) => {
      const terms = lists.map((refs, n) => ({
        term: `t${n}`,
        weight: 0.3 + n,
        postings: refs.toSorted((a, b) => a - b).map((each) => postingOf(each, 5 + (each % 40), 1 + (each % 3))),
      }));
      const { refs, values } = scoreAll(terms, 15);
      const sumOf = (each) => termScores(terms, each, 15).reduce((sum, score) => sum + score, 0);
      expect(refs).toHaveLength(new Set(lists.flat()).size);
      expect(new Map([...refs].map((each, n) => [each, values[n]]))).toEqual(
        new Map(lists.flat().map((each) => [each, sumOf(each)])),
      );
    }),
    { seed: 1 },
  );
});
