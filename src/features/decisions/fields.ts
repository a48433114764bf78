import * as z from "zod";
import * as fields from "../../call/fields.js";
import { listOf } from "../../call/fields.js";
import { LIMITS } from "../../limits.js";
import type { Decision } from "./decisions.js";

export const decisionFields = {
  decision: fields.prose(LIMITS.memoryTextBytes).describe("What was chosen, in one sentence"),
  rationale: fields.prose(LIMITS.memoryTextBytes).describe("Why"),
  alternatives: listOf(fields.prose(LIMITS.alternativeBytes), LIMITS.alternatives)
    .optional()
    .describe("What else was considered"),
  supersedes: fields
    .names(LIMITS.alternatives, LIMITS.nameChars)
    .optional()
    .describe("The ids or labels of the decisions that it replaces"),
};

export function decisionSchema(): z.ZodType<Decision> {
  return z.object({
    id: z.string(),
    version: z.string(),
    label: z.string(),
    date: z.string(),
    decision: z.string(),
    rationale: z.string(),
    decidedBy: z.string(),
    alternativesConsidered: z.array(z.string()),
    supersedes: z.array(z.string()),
    supersededBy: z.string().nullable(),
    supersededByLabel: z.string().nullable(),
  });
}
