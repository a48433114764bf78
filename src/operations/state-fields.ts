import * as z from "zod";
import { LIMITS } from "../limits.js";
import { isJsonObject } from "../records/content.js";
import type { Decision } from "../state/decisions.js";
import type { Proposal } from "../state/proposals.js";
import type { Document } from "../state/report.js";
import * as fields from "./fields.js";
import { unwrapped } from "./input.js";
import { writeNotice } from "./shapes.js";

// Inputs and results that the operations on shared state and decisions have in common.

export const path = z.string().describe("A document's path, such as active/now.md");
export const text = fields.text(LIMITS.documentTextBytes).describe("The whole text, in Markdown");
export const base = z.string().trim().max(LIMITS.nameChars).optional().describe("The version that you read");
export const owner = z.string().optional().describe("The agent that owns it; default for a new one: its writer");
export const open = fields.flag.optional().describe("Let anyone append to it");
export const edit = { path, text, base, owner, open };
export const agents = fields.names(LIMITS.namesInGrant, LIMITS.nameChars);
export const textWrite = { allowSecret: fields.allowSecret, ...fields.writeFields };

/** A list, also as its one item or as JSON in a string. Unlike names, its items may hold commas. */
export function listOf<Item extends z.ZodType>(
  item: Item,
  most: number,
): z.ZodType<z.output<Item>[], readonly z.input<Item>[] | z.input<Item>> {
  const listed = (value: unknown): unknown[] =>
    [unwrapped(value)].flat().filter((entry) => entry !== null && entry !== "");
  return z.preprocess(listed, z.array(item).max(most)) as never;
}

/** An object inside a list. As at the top of an input, null or "" leaves an optional field out. */
export function entry<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape>>, z.input<z.ZodObject<Shape>>> {
  const isBlank = ([name, value]: [string, unknown]): boolean =>
    value === null ||
    (value === "" && Object.hasOwn(shape, name) && shape[name]?.safeParse(undefined).success === true);
  const filled = (value: unknown): unknown =>
    isJsonObject(value) ? Object.fromEntries(Object.entries(value).filter((field) => !isBlank(field))) : value;
  return z.preprocess(filled, z.strictObject(shape)) as never;
}

export const decision = {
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

export function savedDocumentShape(): { id: z.ZodString; path: z.ZodString; version: z.ZodString } {
  return { id: z.string(), path: z.string(), version: z.string() };
}

export function spreadShape(): { created: z.ZodBoolean; copies: z.ZodNumber; notice: z.ZodOptional<z.ZodString> } {
  return {
    created: z.boolean().describe("False for a repeat of an earlier call"),
    copies: z.number(),
    notice: writeNotice(),
  };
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
