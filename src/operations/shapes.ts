import * as z from "zod";
import type { Memory } from "../memory/memory.js";
import type { EmbeddingsReport } from "../recall/embeddings/embeddings.js";
import { guardSchema } from "./guard-shapes.js";
import type { FreshnessReport, ReadReport } from "./reading.js";

// Result shapes that several operations share, for the OpenAPI document. The types check them against the code.

type Shape<T> = { [Field in keyof T]-?: z.ZodType<T[Field]> };

export function memoryShape(): Shape<Memory> {
  const conflict = z.object({
    version: z.string(),
    text: z.string().nullable(),
    agent: z.string(),
    session: z.string(),
    at: z.string(),
  });
  return {
    id: z.string(),
    version: z.string(),
    kind: z.enum(["memory", "document", "decision"]),
    text: z.string(),
    subject: z.string(),
    agent: z.string(),
    workspace: z.string(),
    session: z.string(),
    tags: z.array(z.string()),
    meta: z.record(z.string(), z.unknown()),
    at: z.string(),
    pinned: z.boolean(),
    expiresAt: z.string().nullable(),
    updatedBy: z.string(),
    updatedAt: z.string(),
    conflicts: z.array(conflict),
  };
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

export function writeNotice(): z.ZodOptional<z.ZodString> {
  return z
    .string()
    .optional()
    .describe("Set if the write has stayed on this node though nobody chose so: why, and what to do");
}

export function writtenShape(): Shape<{ id: string; version: string; created: boolean; copies: number }> & {
  notice: z.ZodOptional<z.ZodString>;
} {
  return { id: z.string(), version: z.string(), created: z.boolean(), copies: z.number(), notice: writeNotice() };
}

export function updatedSchema(): z.ZodOptional<z.ZodLiteral<true>> {
  return z.literal(true).optional().describe("Set where a repeat changed what it repeats");
}

export function embeddingsShape(): Shape<EmbeddingsReport> {
  return {
    provider: z.enum(["none", "local", "openai"]),
    model: z.string().nullable(),
    pending: z.number().describe("Records that wait for their vectors"),
    failed: z.number().describe("Records set aside because the embedder failed on them every time"),
    error: z.string().nullable(),
  };
}
