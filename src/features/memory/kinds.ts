import * as z from "zod";
import { isJsonObject, isShallow } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { KIND } from "../../log/header.js";
import { epochMs } from "../../records/content.js";
import type { KindDefinition } from "../../records/kinds.js";
import type { RecordKind } from "../../records/model.js";

declare module "../../records/kinds.js" {
  interface KindNames {
    memory: "listed";
  }
}

const schema = z.object({
  text: z.string(),
  subject: z.string(),
  at: epochMs,
  tags: z.array(z.string()).optional(),
  meta: z.custom<Record<string, unknown>>((meta) => isJsonObject(meta) && isShallow(meta, LIMITS.metaDepth)).optional(),
  pin: z.boolean().optional(),
  expiresAt: epochMs.optional(),
});

export type MemoryContent = z.infer<typeof schema>;
export const MEMORY: RecordKind<MemoryContent> = KIND.memory;

export const memoryKind: KindDefinition<typeof MEMORY> = {
  number: MEMORY,
  name: "memory",
  noun: "a memory",
  schema,
  describe: ({ subject, text }) => ({ subject, text }),
  listing: ({ at, tags, meta, pin, expiresAt }) => ({ at, tags, meta, pinned: pin, expiresAt }),
  isListed: true,
  isAmendable: true,
  hasTextInFeed: true,
};
