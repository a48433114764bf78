import type { Draft } from "../log/compose.js";
import { KIND } from "../log/header.js";
import type { Author, RecordId } from "../names.js";
import { isSameContent, type MemoryContent } from "../records/content.js";
import type { Committed } from "../records/writer.js";
import type { Store } from "../store/store.js";
import { contentOf, firstVersionLike, keyedMemoryId, type MemoryParts, type NewMemory, putMemory } from "./remember.js";

export interface ImportedMemory extends NewMemory {
  author: Author;
  key: string;
}

/** A memory that was forgotten is `unchanged`: importing again revives nothing. */
export type ImportOutcome = "imported" | "unchanged" | "key_reused";

export interface ImportedBatch {
  /** By memory, in the order given. */
  outcomes: ImportOutcome[];
  frames: Committed[];
}

/** Writes up to LIMITS.importBatchRecords memories in one transaction, with one frame for each author. */
export function importMemories(
  parts: MemoryParts & { store: Store },
  memories: readonly ImportedMemory[],
  nowMs: number,
): ImportedBatch {
  const { store, records, writer } = parts;
  return store.write(() => {
    const frames = new Map<string, { author: Author; drafts: Draft[] }>();
    const added = new Map<RecordId, MemoryContent>();
    const outcomes = memories.map((memory): ImportOutcome => {
      const { author } = memory;
      const id = keyedMemoryId(author, memory.subject, memory.key);
      const content = contentOf(memory, nowMs);
      const twin = added.get(id);
      if (twin) return isSameContent(twin, content) ? "unchanged" : "key_reused";
      const existing = records.find(author.workspace, id, KIND.memory);
      if (existing)
        return existing.forgotten || firstVersionLike(records, existing, memory) ? "unchanged" : "key_reused";

      added.set(id, content);
      const name = `${author.workspace}\n${author.agent}\n${author.session}`;
      const frame = frames.get(name) ?? { author, drafts: [] };
      frames.set(name, frame);
      frame.drafts.push(putMemory(id, content));
      return "imported";
    });
    return {
      outcomes,
      frames: [...frames.values()].map(({ author, drafts }) => writer.commitNow({ author, plan: () => drafts })),
    };
  });
}
