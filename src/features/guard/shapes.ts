import * as z from "zod";
import type { FreshnessReport } from "../../call/freshness.js";
import type { GuardReport } from "./guard.js";
import type { HeldPolicy } from "./policies.js";
import type { Receipts } from "./receipts.js";
import { POLICIES, type Ruling, VERDICTS } from "./verdict.js";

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

function freshnessSchema(): z.ZodType<FreshnessReport> {
  return z.object({
    lastSyncAt: z.string().nullable(),
    stalenessSec: z.number().nullable(),
    pending: z.number(),
    needsReseed: z.boolean(),
    unread: z.number(),
  });
}

export function readShape(): {
  freshness: z.ZodType<FreshnessReport>;
  notice: z.ZodOptional<z.ZodType<NonNullable<ReadReport["notice"]>>>;
  guard: z.ZodOptional<z.ZodType<NonNullable<ReadReport["guard"]>>>;
  absentOwners: z.ZodOptional<z.ZodType<NonNullable<ReadReport["absentOwners"]>>>;
} {
  const text = z.string();
  const absentOwners = z.array(z.object({ agent: text, workspace: text, node: text, lastSeenAt: text })).optional();
  return { freshness: freshnessSchema(), notice: text.optional(), guard: guardSchema().optional(), absentOwners };
}

/** What every read adds to its result. */
export interface ReadReport {
  freshness: FreshnessReport;
  /** What the result may lack, and why, in sentences. An empty workspace usually means a mistyped name. */
  notice?: string | undefined;
  /** On a fresh read. */
  guard?: GuardReport | undefined;
  /** On a fresh read of documents, if there are any. */
  absentOwners?: AbsentOwner[] | undefined;
}

/** A fresh read has all that reached the fleet. An owner who is out of touch may have written more. */
export interface AbsentOwner {
  agent: string;
  workspace: string;
  /** Of the nodes on which it writes, the one that was in touch last, and when. */
  node: string;
  lastSeenAt: string;
}
