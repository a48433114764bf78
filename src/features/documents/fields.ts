import * as z from "zod";
import * as fields from "../../call/fields.js";
import { LIMITS } from "../../limits.js";
import type { Proposal } from "./proposals.js";
import type { Document } from "./report.js";

// Inputs and results that the operations on shared state and decisions have in common.

export const path = z.string().describe("A document's path, such as active/now.md");
export const text = fields.text(LIMITS.documentTextBytes).describe("The whole text, in Markdown");
export const base = z.string().trim().max(LIMITS.nameChars).optional().describe("The version that you read");
export const owner = z.string().optional().describe("The agent that owns it; default for a new one: its writer");
export const open = fields.flag.optional().describe("Let anyone append to it");
export const edit = { path, text, base, owner, open };

export function savedDocumentShape(): { id: z.ZodString; path: z.ZodString; version: z.ZodString } {
  return { id: z.string(), path: z.string(), version: z.string() };
}

export function warningsSchema(): z.ZodOptional<z.ZodArray<z.ZodString>> {
  return z
    .array(z.string())
    .optional()
    .describe("Set where a document went to an agent that the workspace has never seen");
}

export function documentSchema(): z.ZodType<Document> {
  const conflict = z.object({
    version: z.string(),
    text: z.string().nullable(),
    deleted: z.boolean(),
    agent: z.string(),
    session: z.string(),
    at: z.string(),
    diff: z.string().nullable(),
  });
  return z.object({
    ...savedDocumentShape(),
    text: z.string(),
    owner: z.string(),
    open: z.boolean(),
    updatedBy: z.string(),
    updatedAt: z.string(),
    conflicts: z.array(conflict),
  });
}

export function proposalSchema(): z.ZodType<Proposal> {
  return z.object({
    id: z.string(),
    path: z.string(),
    text: z.string(),
    reason: z.string().nullable(),
    base: z.string().nullable(),
    stale: z.boolean(),
    proposedBy: z.string(),
    owner: z.string().nullable(),
    at: z.string(),
    diff: z.string(),
  });
}
