import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import type { Infer } from "../../../call/shapes.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { type Agent, agentName } from "../../../names.js";
import { allPolicies, type HeldPolicy, policyFor, savePolicy } from "../policies.js";
import { policySchema } from "../shapes.js";
import { evaluate, POLICIES, type Policy, rulingShape, stalenessOf } from "../verdict.js";

type PolicyName = (typeof POLICIES)[number];

const policyName = z.preprocess(
  (typed) => (typeof typed === "string" ? typed.trim().toUpperCase() : typed),
  z.enum(POLICIES),
) as unknown as z.ZodType<PolicyName, PolicyName | Lowercase<PolicyName>>;

const holder = z.string().optional().describe("The agent whose policy it is; default: the node's");

function holderOf(typed: string | undefined): Agent | undefined {
  return typed === undefined ? undefined : agentName(typed);
}

/** `names` are what the caller calls the two bounds. */
function policyOf(
  policy: PolicyName,
  bounds: { maxWaitSec?: number | undefined; toleranceSec?: number | undefined },
  names: { WAIT: string; FALLBACK: string },
): Policy {
  if (policy === "DEFER") return { policy };
  const { maxWaitSec, toleranceSec } = bounds;
  if (policy === "WAIT" && maxWaitSec !== undefined) return { policy, maxWaitSec };
  if (policy === "FALLBACK" && toleranceSec !== undefined) return { policy, toleranceSec };
  throw new FleetmemError(
    "invalid_input",
    `The ${policy.toLowerCase()} policy needs a bound.`,
    `Give ${names[policy]}.`,
  );
}

function reportSchema() {
  return z.object({
    /** The policy that a fresh read by this agent would meet. */
    effective: policySchema().nullable(),
    results: z.array(policySchema()),
  });
}

export type PolicyReport = Infer<typeof reportSchema>;

function report({ parts, caller }: Call<Uses<"store">>, agent: Agent | undefined): PolicyReport {
  const isShown = (held: HeldPolicy): boolean => !caller.scope || held.agent === null || held.agent === agent;
  return { effective: policyFor(parts.store, agent), results: allPolicies(parts.store).filter(isShown) };
}

export const policySet = operation({
  summary: "Choose what a fresh read does when it cannot reach its peers",
  access: "admin",
  input: z.strictObject({
    policy: policyName,
    maxWait: fields.duration.optional().describe("For wait: defer once the copy is this old"),
    tolerance: fields.duration.optional().describe("For fallback: the oldest copy that may be used"),
    for: holder,
  }),
  output: reportSchema,
  run(call: Call<Uses<"store">>, { policy, maxWait, tolerance, for: typed }) {
    if ((maxWait !== undefined && policy !== "WAIT") || (tolerance !== undefined && policy !== "FALLBACK")) {
      throw new FleetmemError(
        "invalid_input",
        `That bound does not belong to the ${policy.toLowerCase()} policy.`,
        "Use `wait --max-wait DURATION`, `fallback --tolerance DURATION` or `defer`.",
      );
    }
    const bounds = { maxWaitSec: maxWait && maxWait / 1000, toleranceSec: tolerance && tolerance / 1000 };
    const names = { WAIT: "--max-wait, such as 90s", FALLBACK: "--tolerance, such as 24h" };
    savePolicy(call.parts.store, holderOf(typed), policyOf(policy, bounds, names));
    return report(call, holderOf(typed));
  },
});

export const policyClear = operation({
  summary: "Remove a policy. An agent then follows the node's, and a node defers",
  access: "admin",
  input: z.strictObject({ for: holder }),
  output: reportSchema,
  run(call: Call<Uses<"store">>, input) {
    savePolicy(call.parts.store, holderOf(input.for), null);
    return report(call, holderOf(input.for));
  },
});

export const policyShow = operation({
  summary: "Show what a fresh read does when it cannot reach its peers",
  access: "read",
  input: z.strictObject({ for: z.string().optional().describe("Default: the calling agent") }),
  output: reportSchema,
  run: (call: Call<Uses<"store">>, input) => report(call, holderOf(input.for) ?? call.agentIfAny()),
});

const seconds = z.number().min(0).optional();

export const guardEvaluate = operation({
  summary: "Give the guard's verdict on a situation, without reading anything",
  access: "read",
  input: z.strictObject({
    peer: z.string().min(1).max(LIMITS.keyChars),
    available: fields.flag,
    lastRecallEpoch: z.number().nullish().describe("The last catch-up, in seconds since the epoch; null for never"),
    nowEpoch: z.number(),
    policy: policyName.nullish(),
    toleranceSec: seconds,
    maxWaitSec: seconds,
  }),
  output: () => z.object(rulingShape()),
  run: (_, input) =>
    evaluate({
      peer: input.peer,
      available: input.available,
      stalenessSec: stalenessOf(input.lastRecallEpoch ?? undefined, input.nowEpoch),
      policy: input.policy ? policyOf(input.policy, input, { WAIT: "maxWaitSec", FALLBACK: "toleranceSec" }) : null,
    }),
});
