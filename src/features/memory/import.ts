import type { CommitParts } from "../../call/write.js";
import type { Draft } from "../../log/compose.js";
import type { Author, RecordId } from "../../names.js";
import { isSameContent } from "../../records/content.js";
import type { Records } from "../../records/records.js";
import { singleSpaced } from "../../text.js";
import { MEMORY, type MemoryContent } from "./kinds.js";
import type { MemoryRecord, NewMemory } from "./memory.js";
import { contentOf, firstVersionLike, putMemory } from "./remember.js";

export interface ImportedMemory {
  memory: NewMemory;
  author: Author;
  id: RecordId;
  /** True if its id comes from a key that a user chose, which promises the same memory in every detail. */
  isKeyed: boolean;
}

/** A memory that was forgotten is `unchanged`: importing again revives nothing. `differs` means its id is taken. */
export type ImportOutcome = "imported" | "unchanged" | "differs";

export interface ImportPlan {
  /** By memory, in the order given. */
  outcomes: ImportOutcome[];
  frames: { author: Author; drafts: Draft[] }[];
}

function isKnown(records: Records, record: MemoryRecord, { memory, isKeyed }: ImportedMemory): boolean {
  if (record.forgotten) return true;
  if (isKeyed) return firstVersionLike(records, record, memory) !== undefined;
  return records
    .history(record)
    .some(({ content }) => !content || singleSpaced(content.text) === singleSpaced(memory.text));
}

/** Those of the memories whose ids some record has. */
export function heldMemories<Memory extends ImportedMemory>(
  records: Records,
  memories: readonly Memory[],
): Set<Memory> {
  const workspaces = new Set(memories.map(({ author }) => author.workspace));
  return new Set(
    [...workspaces].flatMap((workspace) => {
      const own = memories.filter(({ author }) => author.workspace === workspace);
      const ids = own.map(({ id }) => id);
      const held = records.heldAmong(records.logOf(workspace), ids);
      return held.size > 0 ? own.filter(({ id }) => held.has(id)) : [];
    }),
  );
}

/**
 * Finds which memories are new, and puts those in as few frames as keep their order within each session. Call it in
 * the transaction that commits the frames. Only those that are `held` are looked up.
 */
export function planImport(
  { records }: CommitParts,
  memories: readonly ImportedMemory[],
  nowMs: number,
  held: ReadonlySet<ImportedMemory> = heldMemories(records, memories),
): ImportPlan {
  const frames: ImportPlan["frames"] = [];
  const latestOfSession = new Map<string, ImportPlan["frames"][number]>();
  const added = new Map<string, MemoryContent>();

  const outcomes = memories.map((imported): ImportOutcome => {
    const { author, id, memory } = imported;
    const content = contentOf(memory, nowMs);
    const twin = added.get(id + author.workspace);
    if (twin)
      return (imported.isKeyed ? isSameContent(twin, content) : singleSpaced(twin.text) === singleSpaced(content.text))
        ? "unchanged"
        : "differs";
    const record = held.has(imported) && records.find(author.workspace, id, MEMORY);
    if (record) return isKnown(records, record, imported) ? "unchanged" : "differs";

    added.set(id + author.workspace, content);
    const session = `${author.workspace}\n${author.session}`;
    let frame = latestOfSession.get(session);
    if (frame?.author.agent !== author.agent) {
      frame = { author, drafts: [] };
      frames.push(frame);
      latestOfSession.set(session, frame);
    }
    frame.drafts.push(putMemory(id, content));
    return "imported";
  });
  return { outcomes, frames };
}
