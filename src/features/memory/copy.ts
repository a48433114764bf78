import type { CommitParts } from "../../call/write.js";
import { FleetmemError } from "../../errors.js";
import type { Draft } from "../../log/compose.js";
import type { Author, FrameId, RecordId } from "../../names.js";
import { withUnknownFields } from "../../records/carry-over.js";
import type { Version } from "../../records/model.js";
import type { MEMORY } from "./kinds.js";
import { isExpired, type MemoryRecord } from "./memory.js";
import { putMemory } from "./remember.js";

type MemoryVersion = Version<typeof MEMORY>;

/** A new memory that goes on from another: one that is restored, or moved. */
export interface Copy {
  id: RecordId;
  original: MemoryRecord;
  /** The version that it will show. */
  version: MemoryVersion;
  /** What a memory that the original replaces is called beside the copy. */
  rename(id: RecordId): RecordId;
}

function draftOf({ store }: CommitParts, copy: Copy, { id, content }: MemoryVersion, nowMs: number): Draft {
  const { expiresAt, replaces, ...lasting } = content as NonNullable<typeof content>;
  const draft = putMemory(copy.id, {
    ...lasting,
    ...(expiresAt !== undefined && !isExpired({ expiresAt }, nowMs) && { expiresAt }),
    ...(replaces && { replaces: replaces.map((other) => copy.rename(other as RecordId)) }),
  });
  const asRevision = { ...draft, record: copy.original.id, parents: [id] };
  return { ...draft, content: withUnknownFields(store, copy.original.log, asRevision).content };
}

/** Undefined if this node's grant does not cover that agent. */
function commitIfGranted({ writer }: CommitParts, author: Author, drafts: readonly Draft[]): FrameId | undefined {
  try {
    return writer.commitNow({ author, plan: () => drafts }).version;
  } catch (error) {
    if (error instanceof FleetmemError && error.code === "forbidden") return undefined;
    throw error;
  }
}

/**
 * A memory's author is whoever wrote its first version. So this stores, in each author's name and session, what that
 * author last wrote, and returns the caller's versions to follow those. Nobody is given words that were not theirs.
 * Call it inside the caller's plan.
 */
export function planCopies(parts: CommitParts, caller: Author, copies: readonly Copy[], nowMs: number): Draft[] {
  const groups = new Map<string, { author: Author; drafts: Draft[] }>();
  for (const copy of copies.toSorted((a, b) => a.original.born - b.original.born)) {
    const { original } = copy;
    const own = parts.records.history(original).find(({ agent, content }) => content && agent === original.agent);
    const { agent, session } = own ? original : copy.version;
    if (agent === caller.agent) continue;
    const group = groups.get(`${agent}\n${session}`) ?? { author: { ...caller, agent, session }, drafts: [] };
    groups.set(`${agent}\n${session}`, group);
    group.drafts.push(draftOf(parts, copy, own ?? copy.version, nowMs));
  }
  const parents = new Map<RecordId, FrameId[]>();
  for (const { author, drafts } of groups.values()) {
    const first = commitIfGranted(parts, author, drafts);
    if (first) for (const { record } of drafts) parents.set(record, [first]);
  }
  return copies.map((copy) => ({ ...draftOf(parts, copy, copy.version, nowMs), parents: parents.get(copy.id) ?? [] }));
}
