import * as fields from "../../call/fields.js";
import { LIMITS } from "../../limits.js";

export const decisionFields = {
  decision: fields.prose(LIMITS.memoryTextBytes).describe("What was chosen, in one sentence"),
  rationale: fields.prose(LIMITS.memoryTextBytes).describe("Why"),
  alternatives: fields
    .listOf(fields.prose(LIMITS.alternativeBytes), LIMITS.alternatives)
    .optional()
    .describe("What else was considered"),
  supersedes: fields
    .names(LIMITS.alternatives, LIMITS.nameChars)
    .optional()
    .describe("The ids or labels of the decisions that it replaces"),
};
