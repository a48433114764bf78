import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { as, testNode } from "../../../test/support/nodes.js";
import { evaluate, type Policy, stalenessOf } from "./verdict.js";

const CASES = JSON.parse(readFileSync(new URL("../../../test/cases/guard.json", import.meta.url), "utf8"));
const PREFIX = {
  PEER_AVAILABLE: "PROCEED:",
  WAIT_FOR_PEER: "WAIT:",
  USE_STALE_FALLBACK: "PROCEED_WITH_FALLBACK:",
  DEFER_DECISION: "DEFER:",
};
const ALWAYS: Policy = { policy: "FALLBACK", toleranceSec: Number.MAX_VALUE };

test("every case holds", async () => {
  const node = as(testNode());
  expect(CASES.length).toBeGreaterThan(0);
  for (const { input, expected } of CASES) expect(await node.guardEvaluate(input)).toMatchObject(expected);
});

describe("digests agree with Python", () => {
  test.each([
    [0.5, "0"],
    [1.5, "2"],
    [2.5, "2"],
    [3.5, "4"],
    [0.49999999999999994, "0"],
    [2.5000000001, "3"],
    [1e21, "1000000000000000000000"],
  ])("%d seconds are written as %s", (stalenessSec, written) => {
    const { digest } = evaluate({ peer: "hub", available: false, stalenessSec, policy: ALWAYS });
    expect(digest).toBe(hash("sha256", `{"peer": "hub", "policy": "FALLBACK", "staleness": "${written}"}`));
  });

  test("a name is escaped in JSON, and plain UTF-8 elsewhere", () => {
    const situation = { peer: 'hüb "😀"\\\n\x7f', stalenessSec: 1, policy: null };
    const escaped = String.raw`{"peer": "h\u00fcb \"\ud83d\ude00\"\\\n\u007f", "status": "AVAILABLE"}`;
    expect(evaluate({ ...situation, available: true }).digest).toBe(hash("sha256", escaped));
    expect(evaluate({ ...situation, available: false }).digest).toBe(hash("sha256", `DEFAULT_DEFER:${situation.peer}`));
  });
});

test("a clock that ran backwards is infinitely stale, whatever the tolerance", () => {
  const ruling = evaluate({ peer: "hub", available: false, stalenessSec: stalenessOf(101, 100), policy: ALWAYS });
  expect(ruling).toMatchObject({ verdict: "DEFER_DECISION", stalenessSec: null });
});

test("only a reached peer or a tolerated copy lets a read proceed, and a directive is one line", () => {
  const seconds = fc.nat(100);
  const policy = fc.oneof<fc.Arbitrary<Policy | null>[]>(
    fc.constantFrom(null, { policy: "DEFER" as const }),
    seconds.map((maxWaitSec) => ({ policy: "WAIT" as const, maxWaitSec })),
    seconds.map((toleranceSec) => ({ policy: "FALLBACK" as const, toleranceSec })),
  );
  const stalenessSec = fc.oneof(seconds, fc.constant(Infinity));
  const situations = fc.record({
    peer: fc.string({ unit: "binary-ascii" }),
    available: fc.boolean(),
    stalenessSec,
    policy,
  });
  const property = fc.property(situations, (situation) => {
    const { verdict, directive } = evaluate(situation);
    const isTolerated =
      situation.policy?.policy === "FALLBACK" && situation.stalenessSec <= situation.policy.toleranceSec;
    expect(directive.startsWith("PROCEED")).toBe(situation.available || isTolerated);
    expect(directive).toMatch(new RegExp(`^${PREFIX[verdict]} .+$`));
  });
  fc.assert(property, { seed: 9, numRuns: 500 });
});

test("an input that lacks its policy's bound, or has an unknown policy, is refused", async () => {
  const node = testNode();
  const input = { peer: "hub", available: false, nowEpoch: 1 };
  await expect(node.call("guardEvaluate", { ...input, policy: "WAIT" }, {})).rejects.toMatchObject({
    code: "invalid_input",
    hint: "Give maxWaitSec.",
  });
  await expect(node.call("guardEvaluate", { ...input, policy: "HOPE" }, {})).rejects.toThrow("WAIT, FALLBACK, DEFER");
});
