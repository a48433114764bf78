import type { Clock } from "../../clock.js";
import { type SqliteFrames, type StoredFrame, slotOf } from "../../log/sqlite-frames.js";
import { foldableChanges } from "../../records/kinds.js";
import type { RecordRow } from "../../records/model.js";
import { isUnread } from "../../records/projector.js";
import { listingOf } from "../../records/record.js";
import { retire } from "../../records/retention.js";
import { type Mismatch, searchColumnsOf } from "./audit/check-views.js";
import { RECORD_COLUMNS, Reprojector, type Tables } from "./audit/record-rows.js";

export interface MendParts extends Tables {
  frames: SqliteFrames;
  clock: Clock;
}

// Each mend works from the tables as they are now, under the write lock, so writes made since the check are safe.

function mendRecord(parts: MendParts, row: RecordRow): void {
  const { store, clock } = parts;
  const { ref, log } = row;
  const { state, wanted, found } = new Reprojector(parts).refold(row);
  const each = (slots: readonly number[], query: string, ...values: unknown[]): void => {
    for (const slot of slots) store.sql(query).run(slot, ...values);
  };
  const without = (slots: readonly number[], others: readonly number[]): number[] => {
    const known = new Set(others);
    return slots.filter((slot) => !known.has(slot));
  };
  each(without(found.versions, wanted.versions), "DELETE FROM versions WHERE slot = ? AND ref = ?", ref);
  if (!state) {
    store.sql("DELETE FROM records WHERE ref = ?").run(ref);
    return;
  }
  store
    .sql("UPDATE versions SET superseded = slot IN (SELECT value FROM json_each(?)) WHERE ref = ?")
    .run(JSON.stringify(wanted.superseded), ref);
  store
    .sql(`UPDATE records SET (${RECORD_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE ref = ?`)
    .run(wanted.columns, ref);
  for (const tag of listingOf(state)?.tags ?? [])
    store.sql("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)").run(log, tag, ref);

  each(without(found.retired, wanted.retired), "DELETE FROM retired_bodies WHERE slot = ?");
  // Where the start of a body's window is lost, it starts again.
  for (const slot of wanted.retired) retire(store, slot, clock.now());
  each(found.missing, "DELETE FROM missing_bodies WHERE slot = ?");
  each(wanted.missing, "INSERT OR REPLACE INTO missing_bodies VALUES (?, ?)", log);
  each(found.purged, "DELETE FROM bodies WHERE slot = ?");
  if (state.purges.length > 0)
    store.sql("INSERT INTO pending_purges (log, record) VALUES (?, unhex(?))").run(log, row.id);
}

function mendFrame(parts: MendParts, stored: StoredFrame): void {
  const { store, records } = parts;
  const { seq, log } = stored;
  store
    .sql("UPDATE frames SET (key_hash, time, agent, session) = (unhex(nullif(?, '')), ?, ?, ?) WHERE seq = ?")
    .run(searchColumnsOf(stored), seq);
  store
    .sql(
      isUnread(stored) ? "INSERT OR IGNORE INTO unread_frames VALUES (?)" : "DELETE FROM unread_frames WHERE seq = ?",
    )
    .run(seq);
  for (const [index, { record, kind, action, owner, parents }] of (
    foldableChanges(stored.frame.header) ?? []
  ).entries()) {
    store
      .sql(
        "INSERT OR IGNORE INTO records (log, id, kind, born, agent, session, live) VALUES (?, unhex(?), ?, 0, '', '', 0)",
      )
      .run(log, record, kind);
    const row = records.row(log, record, kind) as RecordRow;
    store
      .sql("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, 0, ?, ?)")
      .run(row.ref, slotOf(seq, index), action, owner, parents.join());
    mendRecord(parts, row);
  }
}

/** Makes the tables agree with the log on one point. Tallies and the index are the rebuild's own to mend. */
export function mend(parts: MendParts, mismatch: Mismatch): void {
  const { store, frames, records } = parts;
  if (mismatch.of === "frame") {
    for (const stored of frames.after(mismatch.log, mismatch.position - 1, 1)) mendFrame(parts, stored);
  } else if (mismatch.of === "record") {
    mendRecord(parts, mismatch.row);
  } else if (mismatch.of === "tag") {
    const { log, tag, ref } = mismatch;
    const record = records.load(ref);
    if (record?.log === log && listingOf(record)?.tags.includes(tag)) return;
    store.sql("DELETE FROM tags WHERE log = ? AND tag = ? AND ref = ?").run(log, tag, ref);
  } else if (mismatch.of === "strays") {
    store.sql(`DELETE FROM ${mismatch.table} WHERE ${mismatch.condition}`).run();
  }
}
