import type { CommitParts } from "../../call/write.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import type { Author } from "../../names.js";
import { MEMORY } from "./kinds.js";
import { type MemoryRecord, requireMemory } from "./memory.js";
import { writeRecord } from "./record-write.js";
import type { Keyed, MemoryWrite } from "./remember.js";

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
