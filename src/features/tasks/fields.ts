import * as z from "zod";
import * as fields from "../../call/fields.js";
import { jsonOrText } from "../../json.js";
import { LIMITS, MINUTE_MS } from "../../limits.js";

export const taskFields = {
  title: fields.prose(LIMITS.taskTitleBytes),
  detail: fields.text(LIMITS.taskDetailBytes).optional(),
  after: fields.names(LIMITS.taskDependencies, LIMITS.nameChars).optional().describe("Tasks that must be done first"),
  priority: fields
    .loose<number, z.ZodInt>(jsonOrText, z.int().min(-LIMITS.taskPriority).max(LIMITS.taskPriority))
    .optional()
    .describe("Higher is more urgent; default: 0"),
  for: z.string().optional().describe("The only agent that may claim it"),
  tags: fields.tags.optional(),
};

export const lease = fields.duration
  .refine((ms) => ms >= LIMITS.taskLeaseLeastMs && ms <= LIMITS.taskLeaseMostMs, {
    error: `must be from ${LIMITS.taskLeaseLeastMs / 1000}s to ${LIMITS.taskLeaseMostMs / MINUTE_MS}m. Longer work renews it`,
  })
  .optional()
  .describe("How long the claim holds without a renewal; default: 5m");

export const result = fields.text(LIMITS.taskResultBytes).optional();
