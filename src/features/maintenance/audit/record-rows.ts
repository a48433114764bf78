import type { Header } from "../../../log/header.js";
import { SLOTS_PER_FRAME } from "../../../log/sqlite-frames.js";
import { isPurged, supersedes } from "../../../records/fold.js";
import type { QueueEntry, RecordRow, RecordState } from "../../../records/model.js";
import { isEarlier } from "../../../records/projector.js";
import { listingOf, stateOf } from "../../../records/record.js";
import type { Records } from "../../../records/records.js";
import { columnsOf, RECORD_COLUMNS } from "../../../records/tables.js";
import type { Store } from "../../../store/store.js";
import { frameAt } from "./read-snapshot.js";

export interface Tables {
  store: Store;
  records: Records;
}

/** What the tables say of one record. Each list is in ascending order, and its numbers are slots. */
export interface RecordRows {
  columns: unknown[];
  replaces: string[];
  queues: string[];
  versions: number[];
  superseded: number[];
  retired: number[];
  missing: number[];
  /** Bodies that a purge covers. The tables should have none. */
  purged: number[];
}

const HEADERS_KEPT = 64;

const placeOf = ({ name, rank, at }: QueueEntry): string => `${name} ${rank} ${at}`;

function slotsOf(versions: readonly { slot: number }[]): number[] {
  return versions.map(({ slot }) => slot).sort((a, b) => a - b);
}

/** Folds records afresh, from all of their versions, trusting none of the flags that the folder keeps. */
export class Reprojector {
  /** One import frame starts hundreds of records in a row. */
  private readonly headers = new Map<number, { workspace: string; header: Header | undefined } | undefined>();

  constructor(private readonly tables: Tables) {}

  /** The record's state, with the rows that it should have and those that it has. No state if it has no version. */
  refold(row: RecordRow): { state: RecordState | undefined; wanted: RecordRows; found: RecordRows } {
    const versions = this.tables.records
      .history(row)
      .filter(({ slot }) => this.isVersionOf(row, slot))
      .map((version) => ({ ...version, superseded: false }));
    let origin = { ...row, born: Infinity };
    for (const version of versions) {
      if (isEarlier(version, origin))
        origin = { ...row, born: version.time, agent: version.agent, session: version.session };
    }
    const state = stateOf(origin, versions);
    const named = new Set(versions.flatMap((version) => (supersedes(version.action) ? version.parents : [])));
    const live = new Set([...state.puts, ...state.appends]);
    const purged = new Set(versions.filter((version) => version.hasBody && isPurged(row.kind, version, state.purges)));
    const listing = listingOf(state);
    const wanted: RecordRows = {
      columns: columnsOf(state, listing),
      replaces: [...new Set(listing?.replaces)].sort(),
      queues: [...new Set(listing?.queues.map(placeOf))].sort(),
      versions: slotsOf(versions),
      superseded: slotsOf(versions.filter(({ id }) => named.has(id))),
      retired: slotsOf(versions.filter((version) => version.hasBody && !live.has(version) && !purged.has(version))),
      missing: slotsOf(
        versions.filter((version) => !version.hasBody && live.has(version) && version.expiredAt == null),
      ),
      purged: [],
    };
    return { state: versions.length > 0 ? state : undefined, wanted, found: this.found(row.ref, slotsOf([...purged])) };
  }

  private found(ref: number, purged: number[]): RecordRows {
    const { store } = this.tables;
    const rows = store
      .sql<{ slot: number; superseded: number; retired: number; missing: number }>(
        `SELECT slot, superseded, slot IN (SELECT slot FROM retired_bodies) AS retired,
           slot IN (SELECT slot FROM missing_bodies) AS missing FROM versions WHERE ref = ?`,
      )
      .all(ref);
    return {
      columns: Object.values(store.sql<object>(`SELECT ${RECORD_COLUMNS} FROM records WHERE ref = ?`).get(ref) ?? {}),
      replaces: store
        .values<[string]>("SELECT lower(hex(replaced)) FROM replacements WHERE ref = ? ORDER BY 1")
        .all(ref)
        .flat(),
      queues: store.sql<QueueEntry>("SELECT name, rank, at FROM queues WHERE ref = ?").all(ref).map(placeOf).sort(),
      versions: slotsOf(rows),
      superseded: slotsOf(rows.filter((row) => row.superseded)),
      retired: slotsOf(rows.filter((row) => row.retired)),
      missing: slotsOf(rows.filter((row) => row.missing)),
      purged,
    };
  }

  private isVersionOf(row: RecordRow, slot: number): boolean {
    const seq = Math.floor(slot / SLOTS_PER_FRAME);
    if (!this.headers.has(seq)) {
      if (this.headers.size >= HEADERS_KEPT) this.headers.clear();
      this.headers.set(seq, frameAt(this.tables.store, seq));
    }
    const frame = this.headers.get(seq);
    const change = frame?.header?.changes[slot % SLOTS_PER_FRAME];
    return frame?.workspace === row.workspace && change?.record === row.id && change.kind === row.kind;
  }
}
