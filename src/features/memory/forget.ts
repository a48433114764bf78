import type { CommitParts } from "../../call/write.js";
import { FleetmemError } from "../../errors.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import { derivedRecordId } from "../../log/ids.js";
import { type Author, type FrameId, type RecordId, shortId, type Workspace } from "../../names.js";
import { MEMORY } from "./kinds.js";
import { isExpired, type MemoryRecord, requireMemory } from "./memory.js";
import { writeRecord } from "./record-write.js";
import { type Keyed, type MemoryWrite, putMemory } from "./remember.js";

export function forgetDraft(record: MemoryRecord): Draft {
  return { record: record.id, kind: MEMORY, action: ACTION.forget, parents: record.heads.map((head) => head.id) };
}

/** Final for the id. Forgetting again answers with the first forget. */
export function forget(parts: CommitParts, author: Author, prefix: string, keyed: Keyed): Promise<MemoryWrite> {
  return writeRecord(parts, author, prefix, keyed, {
    find: requireMemory,
    request: (id) => ["forget", id],
    recognises: ({ record, action }, id) => record === id && action === ACTION.forget,
    plan(record) {
      const earlier = record.forgotten && parts.records.history(record).findLast(({ action }) => action !== ACTION.put);
      return earlier ? earlier.id : [forgetDraft(record)];
    },
  });
}

/** Derived from the forgotten id, so that restoring twice, or on two nodes, makes one memory. */
function restoredId(workspace: Workspace, id: RecordId): RecordId {
  return derivedRecordId(MEMORY, workspace, "", "restored", id);
}

/** Makes a new memory from the last text of a forgotten one, while that is still retained. */
export async function restore(parts: CommitParts, author: Author, prefix: string, keyed: Keyed): Promise<MemoryWrite> {
  const { records } = parts;
  const { workspace } = author;
  let repeated: RecordId | undefined;
  const plan = (forgotten: MemoryRecord, nowMs: number): Draft[] | FrameId => {
    let record = forgotten;
    if (!record.forgotten) {
      throw new FleetmemError(
        "invalid_input",
        `The memory ${shortId(record.id)} is not forgotten.`,
        "There is nothing to restore.",
      );
    }
    // Its restored copy may have been forgotten in turn.
    const copyOf = (original: MemoryRecord): MemoryRecord | undefined =>
      records.find(workspace, restoredId(workspace, original.id), MEMORY);
    for (let copy = copyOf(record); copy; copy = copyOf(record)) {
      record = copy;
      repeated = copy.id;
      if (copy.shown) return copy.shown.id;
    }
    const last = records.history(record).find((version) => version.content);
    if (!last?.content) {
      const cause = record.purges.length > 0 ? "was purged" : "is past the retention window";
      throw new FleetmemError(
        "not_found",
        `The text of ${shortId(record.id)} ${cause}.`,
        "Write it again with `fleetmem remember`.",
      );
    }
    repeated = undefined;
    const { expiresAt, ...lasting } = last.content;
    const copy = putMemory(restoredId(workspace, record.id), isExpired(last.content, nowMs) ? lasting : last.content);
    return [{ ...copy, copyOf: { record: record.id, parents: [last.id] } }];
  };
  const write = await writeRecord(parts, author, prefix, keyed, {
    find: requireMemory,
    request: (id) => ["restore", id],
    recognises: ({ record }, id) => record === restoredId(workspace, id),
    plan,
  });
  return { ...write, id: repeated ?? write.changes[0]?.record ?? restoredId(workspace, write.id) };
}
