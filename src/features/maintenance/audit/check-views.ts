import { isDeepStrictEqual } from "node:util";
import { type LogRow, type StoredFrame, slotOf } from "../../../log/sqlite-frames.js";
import { isSystemLog, shortId } from "../../../names.js";
import { digestTerm, encodeSum } from "../../../records/digest.js";
import { foldableChanges, listedKindOf } from "../../../records/kinds.js";
import type { RecordRow } from "../../../records/model.js";
import { isUnread } from "../../../records/projector.js";
import { listingOf } from "../../../records/record.js";
import { viewEntryOf } from "../../../records/view.js";
import { setting } from "../../../store/settings.js";
import { MEMORY } from "../../memory/kinds.js";
import { partitionOf } from "../../recall/index/partition.js";
import { TermLookup } from "../../recall/index/term-lookup.js";
import { TextIndex } from "../../recall/index/text-index.js";
import type { ReadSnapshot } from "./read-snapshot.js";
import { Reprojector } from "./record-rows.js";

export interface TallyGap {
  log: number;
  memories: number;
  conflicts: number;
  sum: bigint;
}

/** One way in which the views differ from the log, with what a rebuild needs to mend it. */
export type Mismatch = { workspace: string | null; message: string } & (
  | { of: "frame"; log: number; position: number }
  | { of: "record"; row: RecordRow }
  | { of: "tag"; log: number; tag: string; ref: number }
  | { of: "tally"; gap: TallyGap }
  | { of: "strays"; table: string; condition: string }
  | { of: "index" }
);

const PAGE_ROWS = 64;

/** Rows that belong to nothing. These tables are small beside the log. */
const STRAYS = {
  retired_bodies: "slot NOT IN (SELECT slot FROM bodies)",
  missing_bodies: "slot IN (SELECT slot FROM bodies) OR slot / 65536 NOT IN (SELECT seq FROM frames)",
  expired_bodies: "slot IN (SELECT slot FROM bodies) OR slot / 65536 NOT IN (SELECT seq FROM frames)",
  replacements: "ref NOT IN (SELECT ref FROM records)",
  queues: "ref NOT IN (SELECT ref FROM records)",
  unread_frames: "seq NOT IN (SELECT seq FROM frames)",
};

/** The header's fields that the frames table repeats, so that they can be searched. */
export function searchColumnsOf({ frame: { header } }: StoredFrame): unknown[] {
  return [header?.keyHash ?? "", header?.time ?? null, header?.agent ?? null, header?.session ?? null];
}

function isFolded({ store }: ReadSnapshot, stored: StoredFrame): boolean {
  const query = `SELECT lower(hex(key_hash)) AS keyHash, time, agent, session, seq IN (SELECT seq FROM unread_frames) AS unread
    FROM frames WHERE seq = ?`;
  const { unread, ...columns } = store.sql<{ unread: number }>(query).get(stored.seq) ?? { unread: 0 };
  // A malformed body that has since been erased leaves its mark behind.
  const mayBeUnread =
    isUnread(stored) || stored.frame.header?.changes.some(({ bodyHash }, index) => bodyHash && !stored.bodies[index]);
  if (!isDeepStrictEqual(Object.values(columns), searchColumnsOf(stored)) || (unread ? !mayBeUnread : isUnread(stored)))
    return false;
  const version = store.sql(
    `SELECT 1 FROM records r JOIN versions v USING (ref)
     WHERE r.log = ? AND r.id = unhex(?) AND r.kind = ? AND v.slot = ? AND v.action = ? AND v.owner = ? AND v.parents = ?`,
  );
  return (foldableChanges(stored.frame.header) ?? []).every(({ record, kind, action, owner, parents }, index) =>
    version.get(stored.log, record, kind, slotOf(stored.seq, index), action, owner, parents.join()),
  );
}

function* checkFrames(
  snapshot: ReadSnapshot,
  { log, workspace, position: last }: LogRow,
): Generator<Mismatch | undefined> {
  for (let position = 1; position <= last; position++) {
    const [stored] = snapshot.frames.after(log, position - 1, 1);
    if (!stored || isFolded(snapshot, stored)) yield undefined;
    else
      yield {
        of: "frame",
        workspace,
        log,
        position,
        message: `The views do not show frame ${shortId(stored.frame.id)} as it was signed.`,
      };
  }
}

function* checkRecords(snapshot: ReadSnapshot, logs: readonly LogRow[]): Generator<Mismatch | undefined> {
  const { store, records } = snapshot;
  const reprojector = new Reprojector(snapshot);
  const index = new TextIndex(store);
  const isIndexed = setting(store, "rebuilding") === null;
  const reindexUpTo = setting(store, "reindexUpTo");
  const hasTag = store.sql("SELECT 1 FROM tags WHERE log = ? AND tag = ? AND ref = ?");
  const counted = new Map(logs.map(({ log }) => [log, { memories: 0, conflicts: 0, sum: 0n, listed: 0, tags: 0 }]));
  for (
    let rows = records.rowsAfter(0, PAGE_ROWS);
    rows.length > 0;
    rows = records.rowsAfter(rows.at(-1)?.ref ?? 0, PAGE_ROWS)
  ) {
    for (const row of rows) {
      const { workspace } = row;
      const { state, wanted, found } = reprojector.refold(row);
      const listing = state && listingOf(state);
      const tags = [...new Set(listing?.tags)].filter((tag) => hasTag.get(row.log, tag, row.ref));
      const isListed = listing && listedKindOf(row.kind);
      // What a migration has left for later is no fault.
      const isWaiting =
        row.ref <= reindexUpTo &&
        listing &&
        (listing.changedAt !== null || listing.replaces.length > 0 || listing.isEpisode);
      if (!state || !(isWaiting || isDeepStrictEqual(wanted, found)) || tags.length < new Set(listing?.tags).size) {
        yield {
          of: "record",
          workspace,
          row,
          message: `The record ${shortId(row.id)} is not what its frames make it.`,
        };
      } else if (isIndexed && isListed && !index.holds(viewEntryOf(row, listing))) {
        yield { of: "index", workspace, message: `The text index is wrong about the record ${shortId(row.id)}.` };
      } else yield undefined;

      const counts = counted.get(row.log);
      if (!state || !counts) continue;
      counts.memories += Number(Boolean(listing) && row.kind === MEMORY);
      counts.conflicts += Number(state.conflicts.length > 0);
      counts.sum += digestTerm(row.id, row.kind, state);
      counts.listed += Number(Boolean(isListed));
      counts.tags += tags.length;
    }
  }

  for (const { log, workspace } of logs) {
    const counts = counted.get(log);
    if (!counts) continue;
    const query = "SELECT memories, conflicts, hex(sum) AS sum FROM tallies WHERE log = ?";
    const saved = store.sql<{ memories: number; conflicts: number; sum: string }>(query).get(log);
    const gap = {
      log,
      memories: counts.memories - (saved?.memories ?? 0),
      conflicts: counts.conflicts - (saved?.conflicts ?? 0),
      sum: BigInt(`0x${encodeSum(counts.sum - BigInt(`0x0${saved?.sum ?? ""}`))}`),
    };
    if (gap.memories || gap.conflicts || gap.sum)
      yield { of: "tally", workspace, gap, message: "The counts or the digest are wrong." };
    if (isIndexed && new TermLookup(store, [log, partitionOf(log, true)]).totals().records !== counts.listed) {
      yield { of: "index", workspace, message: "The text index counts the wrong number of records." };
    }
    if (
      store.sql<{ count: number }>("SELECT count(*) AS count FROM tags WHERE log = ?").get(log)?.count !== counts.tags
    ) {
      yield* checkTags(snapshot, log, workspace);
    }
  }
}

function* checkTags({ store, records }: ReadSnapshot, log: number, workspace: string): Generator<Mismatch | undefined> {
  for (const { tag, ref } of store
    .sql<{ tag: string; ref: number }>("SELECT tag, ref FROM tags WHERE log = ?")
    .all(log)) {
    const record = records.load(ref);
    const isTrue = record?.log === log && listingOf(record)?.tags.includes(tag);
    yield isTrue
      ? undefined
      : { of: "tag", workspace, log, tag, ref, message: "A tag is listed for a record that does not have it." };
  }
}

/** Compares the views with the log. It yields after each small step, with the mismatch if that step found one. */
export function* checkViews(snapshot: ReadSnapshot): Generator<Mismatch | undefined> {
  const logs = snapshot.frames.logs().filter(({ workspace }) => !isSystemLog(workspace));
  for (const head of logs) yield* checkFrames(snapshot, head);
  yield* checkRecords(snapshot, logs);
  for (const [table, condition] of Object.entries(STRAYS)) {
    if (snapshot.store.sql(`SELECT 1 FROM ${table} WHERE ${condition}`).get()) {
      yield {
        of: "strays",
        workspace: null,
        table,
        condition,
        message: `The table ${table} has rows that belong to nothing.`,
      };
    }
  }
}
