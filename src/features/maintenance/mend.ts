import type { Clock } from "../../clock.js";
import { eraseBody, notePurge, retire, stopWanting, unretire, wantBody } from "../../log/body-tables.js";
import { type SqliteFrames, type StoredFrame, slotOf } from "../../log/sqlite-frames.js";
import type { Agent } from "../../names.js";
import { foldableChanges, MEMORY_KIND } from "../../records/kinds.js";
import type { RecordRow } from "../../records/model.js";
import { isUnread } from "../../records/projector.js";
import { listingOf } from "../../records/record.js";
import * as tables from "../../records/tables.js";
import { type Mismatch, searchColumnsOf } from "./audit/check-views.js";
import { Reprojector, type Tables } from "./audit/record-rows.js";

export interface MendParts extends Tables {
  frames: SqliteFrames;
  clock: Clock;
}

// Each mend works from the tables as they are now, under the write lock, so writes made since the check are safe.

function mendRecord(parts: MendParts, row: RecordRow): void {
  const { store, clock } = parts;
  const { ref, log } = row;
  const { state, wanted, found } = new Reprojector(parts).refold(row);
  const without = (slots: readonly number[], others: readonly number[]): number[] => {
    const known = new Set(others);
    return slots.filter((slot) => !known.has(slot));
  };
  for (const slot of without(found.versions, wanted.versions)) tables.deleteVersion(store, ref, slot);
  tables.removeReplacements(store, ref);
  tables.removeFromQueues(store, ref);
  if (!state) {
    tables.deleteRecord(store, ref);
    return;
  }
  const superseded = new Set(wanted.superseded);
  for (const slot of wanted.versions) tables.setSuperseded(store, ref, slot, superseded.has(slot));
  tables.updateRecord(store, ref, wanted.columns);
  tables.addTags(store, row, listingOf(state)?.tags ?? []);
  tables.addReplacements(store, row, wanted.replaces);
  tables.addToQueues(store, row, listingOf(state)?.queues ?? []);

  for (const slot of without(found.retired, wanted.retired)) unretire(store, slot);
  // Where the start of a body's window is lost, it starts again.
  for (const slot of wanted.retired) retire(store, slot, clock.now());
  for (const slot of found.missing) stopWanting(store, slot);
  for (const slot of wanted.missing) wantBody(store, slot, log);
  for (const slot of found.purged) eraseBody(store, slot);
  if (state.purges.length > 0) notePurge(store, log, row.id);
}

/** A record's columns until its versions have been folded. */
const UNFOLDED = tables.columnsOf({ born: 0, agent: "" as Agent, session: "", kind: MEMORY_KIND }, undefined);

function mendFrame(parts: MendParts, stored: StoredFrame): void {
  const { store, frames, records } = parts;
  const { seq, log } = stored;
  frames.setSearchColumns(seq, searchColumnsOf(stored));
  tables.setUnread(store, seq, isUnread(stored));
  for (const [index, change] of (foldableChanges(stored.frame.header) ?? []).entries()) {
    const { record: id, kind } = change;
    if (!records.row(log, id, kind)) tables.insertRecord(store, { log, id, kind }, UNFOLDED);
    const row = records.row(log, id, kind) as RecordRow;
    tables.saveVersion(store, row.ref, { ...change, slot: slotOf(seq, index), superseded: false });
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
    tables.removeTags(store, { log, ref }, [tag]);
  } else if (mismatch.of === "strays") {
    store.sql(`DELETE FROM ${mismatch.table} WHERE ${mismatch.condition}`).run();
  }
}
