import * as z from "zod";
import type { GuardReport } from "../guard/guard.js";
import type { HeldPolicy } from "../guard/policies.js";
import type { Receipts } from "../guard/receipts.js";
import { POLICIES, type Ruling, VERDICTS } from "../guard/verdict.js";

export function rulingShape(): { [Field in keyof Ruling]: z.ZodType<Ruling[Field]> } {
  return {
    verdict: z.enum(VERDICTS),
    stalenessSec: z.number().nullable(),
    directive: z.string(),
    digest: z.string(),
  };
}

export function policySchema(): z.ZodType<HeldPolicy> {
  return z.object({
    policy: z.enum(POLICIES),
    maxWaitSec: z.number().optional(),
    toleranceSec: z.number().optional(),
    agent: z.string().nullable(),
  }) as z.ZodType<HeldPolicy>;
}

/** Receipts are signed whole, so the schema lets every field through. */
export function receiptsSchema(): z.ZodType<Receipts> {
  const receipt = z.looseObject({ type: z.string(), at: z.string(), node: z.string(), signature: z.string() });
  const receipts = { checkpoint: receipt, policy: receipt, staleness: receipt, obligation: receipt.nullable() };
  return z.object(receipts) as unknown as z.ZodType<Receipts>;
}

export function guardSchema(): z.ZodType<GuardReport> {
  const cause = z.object({ code: z.string(), message: z.string(), hint: z.string() }).nullable();
  return z.object({ ...rulingShape(), cause: cause as z.ZodType<GuardReport["cause"]>, receipts: receiptsSchema() });
}
