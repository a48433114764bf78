import * as z from "zod";
import { ACTION } from "../log/header.js";
import type { ActionName, HistoryEntry } from "../records/history.js";
import type { Memory } from "../records/report.js";
import { listedKind } from "./fields.js";

// Result shapes that several operations share, for the OpenAPI document. Each is a function, so that
// nothing else pays for building it.

/** The shape of a type that is declared elsewhere. */
export type Shape<T> = { [Field in keyof T]-?: z.ZodType<T[Field]> };

/** The type of a result, from the function that builds its schema or its shape. No schema is built to know it. */
export type Infer<Build extends () => z.ZodType | z.ZodRawShape> =
  ReturnType<Build> extends infer Fields extends z.ZodRawShape
    ? z.infer<z.ZodObject<Fields>>
    : z.infer<ReturnType<Build>>;

export function memoryShape(): Shape<Omit<Memory, "episode">> & { episode: z.ZodOptional<z.ZodLiteral<true>> } {
  const conflict = z.object({
    version: z.string(),
    text: z.string().nullable(),
    agent: z.string(),
    session: z.string(),
    at: z.string(),
    fields: z
      .object({
        subject: z.string(),
        tags: z.array(z.string()),
        pinned: z.boolean(),
        expiresAt: z.string().nullable(),
        meta: z.record(z.string(), z.unknown()),
      })
      .optional()
      .describe("Set where any of these is not as in the version shown"),
  });
  return {
    id: z.string(),
    version: z.string(),
    kind: listedKind,
    text: z.string(),
    subject: z.string(),
    agent: z.string(),
    workspace: z.string(),
    session: z.string(),
    tags: z.array(z.string()),
    meta: z.record(z.string(), z.unknown()),
    at: z.string(),
    changedAt: z.string().describe("When its text last changed: `at`, unless a revision has changed it since"),
    pinned: z.boolean(),
    expiresAt: z.string().nullable(),
    updatedBy: z.string(),
    updatedAt: z.string(),
    conflicts: z.array(conflict),
    replaces: z.array(z.string()),
    replacedBy: z.string().nullable().describe("Set once it is no longer current"),
    episode: z.literal(true).optional().describe("Set where it records one turn of a conversation"),
  };
}

export function writeNotice(): z.ZodOptional<z.ZodString> {
  return z
    .string()
    .optional()
    .describe("Set if the write has stayed on this node though nobody chose so: why, and what to do");
}

export function updatedSchema(): z.ZodOptional<z.ZodLiteral<true>> {
  return z.literal(true).optional().describe("Set where a repeat changed what it repeats");
}

export function historyEntrySchema(): z.ZodType<HistoryEntry> {
  return z.object({
    version: z.string(),
    action: z.enum(Object.keys(ACTION) as ActionName[]),
    text: z.string().nullable(),
    agent: z.string(),
    session: z.string(),
    node: z.string(),
    at: z.string(),
    parents: z.array(z.string()),
    current: z.boolean(),
  });
}

export function confirmedShape(): { created: z.ZodBoolean; copies: z.ZodNumber; notice: z.ZodOptional<z.ZodString> } {
  return {
    created: z.boolean().describe("False for a repeat of an earlier call"),
    copies: z.number(),
    notice: writeNotice(),
  };
}
