// The only writes to the tables that the fold keeps: records, versions, tags, replacements, queues, tallies and unread frames.
import { KIND } from "../log/header.js";
import type { Store } from "../store/store.js";
import { encodeSum } from "./digest.js";
import type { Listing, QueueEntry, RecordRow, Version } from "./model.js";
import { checksumOf } from "./records.js";

/** How some frames change a workspace's counts and digest. */
export interface TallyChange {
  memories: number;
  conflicts: number;
  sum: bigint;
}

export const RECORD_COLUMNS =
  "born, agent, session, live, subject, at, pinned, expires_at, checksum, changed_at, episode";

/** A record's values for `RECORD_COLUMNS`. */
export function columnsOf(
  record: Pick<RecordRow, "born" | "agent" | "session" | "kind">,
  listing: Listing | undefined,
): unknown[] {
  const { born, agent, session } = record;
  const checksum =
    listing && record.kind === KIND.memory ? checksumOf(agent, session, listing.subject, listing.text) : null;
  if (!listing) return [born, agent, session, 0, null, null, null, null, null, null, null];
  const { subject, at, pinned, expiresAt, changedAt, isEpisode } = listing;
  return [born, agent, session, 1, subject, at, Number(pinned), expiresAt, checksum, changedAt, isEpisode ? 1 : null];
}

/** Returns the new record's ref. */
export function insertRecord(
  store: Store,
  { log, id, kind }: Pick<RecordRow, "log" | "id" | "kind">,
  columns: unknown[],
): number {
  const insert = store.sql("INSERT INTO records VALUES (NULL, ?, unhex(?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  return Number(insert.run(log, id, kind, ...columns).lastInsertRowid);
}

export function updateRecord(store: Store, ref: number, columns: unknown[]): void {
  store
    .sql(`UPDATE records SET (${RECORD_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE ref = ?`)
    .run(columns, ref);
}

export function deleteRecord(store: Store, ref: number): void {
  store.sql("DELETE FROM records WHERE ref = ?").run(ref);
}

export function saveVersion(
  store: Store,
  ref: number,
  version: Pick<Version, "slot" | "action" | "superseded" | "owner" | "parents">,
): void {
  store
    .sql("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?)")
    .run(ref, version.slot, version.action, Number(version.superseded), version.owner, version.parents.join());
}

export function setSuperseded(store: Store, ref: number, slot: number, isSuperseded: boolean): void {
  store.sql("UPDATE versions SET superseded = ? WHERE ref = ? AND slot = ?").run(Number(isSuperseded), ref, slot);
}

export function deleteVersion(store: Store, ref: number, slot: number): void {
  store.sql("DELETE FROM versions WHERE ref = ? AND slot = ?").run(ref, slot);
}

export function addTags(store: Store, { log, ref }: RecordRow, tags: readonly string[]): void {
  for (const tag of tags) store.sql("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)").run(log, tag, ref);
}

export function removeTags(store: Store, { log, ref }: Pick<RecordRow, "log" | "ref">, tags: readonly string[]): void {
  for (const tag of tags) store.sql("DELETE FROM tags WHERE log = ? AND tag = ? AND ref = ?").run(log, tag, ref);
}

export function addReplacements(store: Store, { log, ref }: RecordRow, ids: readonly string[]): void {
  for (const id of ids) store.sql("INSERT OR IGNORE INTO replacements VALUES (?, unhex(?), ?)").run(log, id, ref);
}

export function removeReplacements(store: Store, ref: number): void {
  store.sql("DELETE FROM replacements WHERE ref = ?").run(ref);
}

export function addToQueues(store: Store, { log, ref }: RecordRow, entries: readonly QueueEntry[]): void {
  for (const { name, rank, at } of entries)
    store.sql("INSERT OR IGNORE INTO queues VALUES (?, ?, ?, ?, ?)").run(ref, name, log, rank, at);
}

export function removeFromQueues(store: Store, ref: number): void {
  store.sql("DELETE FROM queues WHERE ref = ?").run(ref);
}

export function addToTally(store: Store, log: number, change: TallyChange): void {
  const [saved = "0"] = store.values<[string]>("SELECT hex(sum) FROM tallies WHERE log = ?").get(log) ?? [];
  store
    .sql(
      `INSERT INTO tallies VALUES (?, ?, ?, unhex(?)) ON CONFLICT DO UPDATE
       SET memories = memories + excluded.memories, conflicts = conflicts + excluded.conflicts, sum = excluded.sum`,
    )
    .run(log, change.memories, change.conflicts, encodeSum(BigInt(`0x${saved}`) + change.sum));
}

export function setUnread(store: Store, seq: number, isUnread: boolean): void {
  store
    .sql(isUnread ? "INSERT OR IGNORE INTO unread_frames VALUES (?)" : "DELETE FROM unread_frames WHERE seq = ?")
    .run(seq);
}
