import * as z from "zod";
import { isJsonObject, isShallow } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { KIND } from "../../log/header.js";
import { epochMs } from "../../records/content.js";
import type { KindDefinition } from "../../records/kinds.js";
import type { RecordKind, RecordState } from "../../records/model.js";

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
  // Release 1 reads a body whatever these hold, and nodes must agree on what is readable.
  changedAt: epochMs.optional().catch(undefined),
  replaces: z.array(z.string()).optional().catch(undefined),
  episode: z.literal(true).optional().catch(undefined),
});

export type MemoryContent = z.infer<typeof schema>;
export const MEMORY: RecordKind<MemoryContent> = KIND.memory;

/** What any head replaces, so that an edit made elsewhere at the same time undoes no replacement. */
export function replacedIds({ puts }: RecordState<typeof MEMORY>): string[] {
  return [...new Set(puts.flatMap(({ content }) => content?.replaces ?? []))];
}

export const memoryKind: KindDefinition<typeof MEMORY> = {
  number: MEMORY,
  name: "memory",
  noun: "a memory",
  schema,
  describe: ({ subject, text }) => ({ subject, text }),
  listing: ({ at, tags, meta, pin, expiresAt, changedAt, episode }, record) => ({
    at,
    tags,
    meta,
    pinned: pin,
    expiresAt,
    changedAt,
    replaces: replacedIds(record),
    isEpisode: episode === true,
  }),
  isListed: true,
  isAmendable: true,
  hasTextInFeed: true,
};
