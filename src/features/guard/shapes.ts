import * as z from "zod";
import { freshnessSchema } from "../../call/freshness.js";
import type { Infer } from "../../call/shapes.js";
import type { ErrorCode } from "../../errors.js";
import type { HeldPolicy } from "./policies.js";
import type { Receipts } from "./receipts.js";
import { POLICIES, rulingShape } from "./verdict.js";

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

/** What a fresh read adds to its result, or to its error. */
function guardSchema() {
  const cause = z.object({ code: z.string() as z.ZodType<ErrorCode>, message: z.string(), hint: z.string() });
  return z.object({
    ...rulingShape(),
    /** Why the peer did not count as reached. */
    cause: cause.nullable(),
    receipts: receiptsSchema(),
  });
}

/** A fresh read has all that reached the fleet. An owner who is out of touch may have written more. */
function absentOwnerSchema() {
  return z.object({
    agent: z.string(),
    workspace: z.string(),
    /** Of the nodes on which it writes, the one that was in touch last, and when. */
    node: z.string(),
    lastSeenAt: z.string(),
  });
}

/** What every read adds to its result. */
export function readShape() {
  return {
    freshness: freshnessSchema(),
    /** What the result may lack, and why, in sentences. An empty workspace usually means a mistyped name. */
    notice: z.string().optional(),
    /** On a fresh read. */
    guard: guardSchema().optional(),
    /** On a fresh read of documents, if there are any. */
    absentOwners: z.array(absentOwnerSchema()).optional(),
  };
}

export type GuardReport = Infer<typeof guardSchema>;
export type AbsentOwner = Infer<typeof absentOwnerSchema>;
export type ReadReport = Infer<typeof readShape>;
