import type { CommitParts } from "../../call/write.js";
import type { Draft } from "../../log/compose.js";
import type { Change } from "../../log/header.js";
import type { Author, FrameId, RecordId } from "../../names.js";
import type { Lookup } from "../../records/lookup.js";
import type { RecordState } from "../../records/model.js";
import type { Records } from "../../records/records.js";
import type { Keyed, MemoryWrite } from "./remember.js";

/** A write to one record that exists. Only `find` sees the id as it was typed, so any spelling is the same request. */
export interface RecordWrite<Target extends RecordState> {
  find(records: Records, lookup: Lookup): Target;
  request(id: RecordId): unknown;
  /** Whether a frame that has the same key, and starts with this change, is this call's. */
  recognises(first: Change, id: RecordId): boolean;
  /** Gets the record as it stands under the write lock. */
  plan(record: Target, nowMs: number): Draft[] | FrameId;
}

export async function writeRecord<Target extends RecordState>(
  { records, writer }: CommitParts,
  author: Author,
  typed: string,
  { key, scope }: Keyed,
  write: RecordWrite<Target>,
): Promise<MemoryWrite> {
  const find = (id: string): Target => write.find(records, { workspace: author.workspace, id, about: scope });
  const { id } = find(typed);
  const recognises = ([first]: readonly Change[]): boolean => first !== undefined && write.recognises(first, id);
  const committed = await writer.commit({
    author,
    idempotency: key === undefined ? undefined : { key, scope, request: write.request(id), recognises },
    plan: (nowMs) => write.plan(find(id), nowMs),
  });
  return { ...committed, id };
}
