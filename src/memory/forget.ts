import { FleetmemError } from "../errors.js";
import type { Draft } from "../log/compose.js";
import { ACTION, KIND } from "../log/header.js";
import { derivedRecordId } from "../log/ids.js";
import { type Author, type FrameId, type RecordId, shortId } from "../names.js";
import { type MemoryRecord, requireMemory } from "./memory.js";
import { type Keyed, type MemoryParts, type MemoryWrite, putMemory } from "./remember.js";

export function forgetDraft(record: MemoryRecord): Draft {
  return { record: record.id, kind: KIND.memory, action: ACTION.forget, parents: record.heads.map((head) => head.id) };
}

/** Final for the id. Forgetting again answers with the first forget. */
export async function forget(
  parts: MemoryParts,
  author: Author,
  prefix: string,
  { key, scope }: Keyed,
): Promise<MemoryWrite> {
  const { records, writer } = parts;
  const lookup = { workspace: author.workspace, id: prefix, about: scope };
  const { id } = requireMemory(records, lookup);
  const committed = await writer.commit({
    author,
    idempotency:
      key === undefined
        ? undefined
        : {
            key,
            scope,
            request: ["forget", id],
            recognises: ([change]) => change?.record === id && change.action === ACTION.forget,
          },
    plan: () => {
      const record = requireMemory(records, { ...lookup, id });
      const earlier = record.forgotten && records.history(record).findLast((version) => version.action !== ACTION.put);
      return earlier ? earlier.id : [forgetDraft(record)];
    },
  });
  return { ...committed, id };
}

/** Derived from the forgotten id, so that restoring twice, or on two nodes, makes one memory. */
export function restoredId({ workspace, id }: Pick<MemoryRecord, "workspace" | "id">): RecordId {
  return derivedRecordId(KIND.memory, workspace, "", "restored", id);
}

/** Makes a new memory from the last text of a forgotten one, while that is still retained. */
export async function restore(
  parts: MemoryParts,
  author: Author,
  prefix: string,
  { key, scope }: Keyed,
): Promise<MemoryWrite> {
  const { records, writer } = parts;
  const lookup = { workspace: author.workspace, id: prefix, about: scope };
  const forgotten = requireMemory(records, lookup);
  let repeated: RecordId | undefined;
  const plan = (nowMs: number): Draft[] | FrameId => {
    let record = requireMemory(records, { ...lookup, id: forgotten.id });
    if (!record.forgotten) {
      throw new FleetmemError(
        "invalid_input",
        `The memory ${shortId(record.id)} is not forgotten.`,
        "There is nothing to restore.",
      );
    }
    // Its restored copy may have been forgotten in turn.
    const copyOf = (original: MemoryRecord): MemoryRecord | undefined =>
      records.find(author.workspace, restoredId(original), KIND.memory);
    for (let copy = copyOf(record); copy; copy = copyOf(record)) {
      record = copy;
      repeated = copy.id;
      if (copy.shown) return copy.shown.id;
    }
    const content = records.history(record).find((version) => version.content)?.content;
    if (!content) {
      const cause = record.purges.length > 0 ? "was purged" : "is past the retention window";
      throw new FleetmemError(
        "not_found",
        `The text of ${shortId(record.id)} ${cause}.`,
        "Write it again with `fleetmem remember`.",
      );
    }
    repeated = undefined;
    const { expiresAt, ...lasting } = content;
    return [putMemory(restoredId(record), expiresAt !== undefined && expiresAt <= nowMs ? lasting : content)];
  };
  const recognises = ([change]: readonly { record: RecordId }[]): boolean => change?.record === restoredId(forgotten);
  const idempotency = key === undefined ? undefined : { key, scope, request: ["restore", forgotten.id], recognises };
  const committed = await writer.commit({ author, idempotency, plan });
  return { ...committed, id: repeated ?? committed.changes[0]?.record ?? restoredId(forgotten) };
}
