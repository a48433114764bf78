import type { CommitParts } from "../../call/write.js";
import { FleetmemError } from "../../errors.js";
import type { Draft } from "../../log/compose.js";
import { derivedRecordId } from "../../log/ids.js";
import { type Author, type FrameId, type RecordId, shortId, type Workspace } from "../../names.js";
import type { Records } from "../../records/records.js";
import { Replacements } from "../../records/replacements.js";
import { type Copy, planCopies } from "./copy.js";
import { MEMORY } from "./kinds.js";
import { type MemoryRecord, requireMemory } from "./memory.js";
import { writeRecord } from "./record-write.js";
import { amendShown, type Keyed, type MemoryWrite } from "./remember.js";

/** Derived from the forgotten id, so that restoring twice, or on two nodes, makes one memory. */
export function restoredId(workspace: Workspace, id: RecordId): RecordId {
  return derivedRecordId(MEMORY, workspace, "", "restored", id);
}

/** The memory itself, or the last one that was restored from it. That may have been forgotten in turn. */
export function lastRestored(records: Records, record: MemoryRecord): MemoryRecord {
  const { workspace } = record;
  let last = record;
  while (last.forgotten) {
    const copy = records.find(workspace, restoredId(workspace, last.id), MEMORY);
    if (!copy) break;
    last = copy;
  }
  return last;
}

/** Undefined once a forgotten memory's text is gone. */
export function retainedVersion(records: Records, record: MemoryRecord): Copy["version"] | undefined {
  return records.history(record).find((version) => version.content);
}

/** New memories from forgotten ones. Each replaces what its original did, and is replaced by what replaced that. */
export function planRestores(
  parts: CommitParts,
  author: Author,
  forgotten: readonly Pick<Copy, "original" | "version">[],
  nowMs: number,
): Draft[] {
  const { store, records } = parts;
  const { workspace } = author;
  const newIds = new Map(forgotten.map(({ original: { id } }) => [id, restoredId(workspace, id)]));
  const rename = (id: RecordId): RecordId => {
    const record = records.find(workspace, id, MEMORY);
    const last = record ? lastRestored(records, record).id : id;
    return newIds.get(last) ?? last;
  };
  const replacements = new Replacements(store, nowMs);
  const replacers = new Set(
    forgotten.flatMap(({ original }) => replacements.claimsOn(original.ref).map(({ ref }) => ref)),
  );
  const followUps = [...replacers].flatMap((ref) =>
    amendShown(records.load(ref) as MemoryRecord, ({ replaces = [] }) => ({
      replaces: replaces.map((id) => rename(id as RecordId)),
    })),
  );
  const copies = forgotten.map((one) => ({ ...one, id: restoredId(workspace, one.original.id), rename }));
  return [...planCopies(parts, author, copies, nowMs), ...followUps];
}

/** Makes a new memory from the last text of a forgotten one, while that is still retained. */
export async function restore(parts: CommitParts, author: Author, prefix: string, keyed: Keyed): Promise<MemoryWrite> {
  const { workspace } = author;
  let repeated: RecordId | undefined;
  const plan = (forgotten: MemoryRecord, nowMs: number): Draft[] | FrameId => {
    if (!forgotten.forgotten) {
      const message = `The memory ${shortId(forgotten.id)} is not forgotten.`;
      throw new FleetmemError("invalid_input", message, "There is nothing to restore.");
    }
    const original = lastRestored(parts.records, forgotten);
    repeated = original.shown && original.id;
    if (original.shown) return original.shown.id;
    const version = retainedVersion(parts.records, original);
    if (version) return planRestores(parts, author, [{ original, version }], nowMs);
    const cause = original.purges.length > 0 ? "was purged" : "is past the retention window";
    const message = `The text of ${shortId(original.id)} ${cause}.`;
    throw new FleetmemError("not_found", message, "Write it again with `fleetmem remember`.");
  };
  const write = await writeRecord(parts, author, prefix, keyed, {
    find: requireMemory,
    request: (id) => ["restore", id],
    recognises: ({ record }, id) => record === restoredId(workspace, id),
    plan,
  });
  return { ...write, id: repeated ?? write.changes[0]?.record ?? restoredId(workspace, write.id) };
}
