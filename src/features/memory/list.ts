import type { Uses } from "../../call/parts.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Workspace } from "../../names.js";
import { type Condition, conditionOf, type Filters } from "../../records/filters.js";
import { newestFirst } from "../../records/newest.js";
import { Replacements } from "../../records/replacements.js";
import { type Memory, memoryOf } from "../../records/report.js";
import type { Store } from "../../store/store.js";

type ListParts = Uses<"records" | "store">;

export interface Page {
  results: Memory[];
  total: number;
  /** Null on the last page. */
  next: string | null;
}

export interface ListQuery {
  workspace: Workspace;
  filters: Filters;
  limit: number;
  after?: string | undefined;
}

/** A place in the order, not a row, so a page follows on even if the row before it was forgotten. */
type Place = [at: number, born: number, id: string];

const AMONG_MISDATED = ".m";

function decodePlace(cursor: string): { place: Place; isMisdated: boolean } {
  const match = /^(-?\d+)\.(\d+)\.([0-9a-f]{32})(\.m)?$/.exec(Buffer.from(cursor, "base64url").toString());
  if (match) return { place: [Number(match[1]), Number(match[2]), String(match[3])], isMisdated: Boolean(match[4]) };
  throw new FleetmemError(
    "invalid_input",
    "That is not a cursor from an earlier page.",
    "Pass the `next` of the last page as `after`.",
  );
}

/** A rare tag leads to its records. Otherwise the records are walked in order, which stops at the end of the page. */
function sourceOf(store: Store, log: number, filters: Filters, nowMs: number): Condition & { from: string } {
  const { sql, values } = conditionOf(log, filters, nowMs);
  const beyondOnePage = "SELECT 1 FROM tags WHERE log = ? AND tag = ? LIMIT 1 OFFSET ?";
  const rare = filters.tags?.find((tag) => !store.sql(beyondOnePage).get(log, tag, LIMITS.listResults));
  if (rare === undefined)
    return { from: filters.episodes ? "records r INDEXED BY records_episodes" : "records r", sql, values };
  return {
    from: "tags g CROSS JOIN records r ON r.ref = g.ref",
    sql: `g.log = ? AND g.tag = ? AND ${sql}`,
    values: [log, rare, ...values],
  };
}

/** How many records a list with these filters has. */
export function countListed({ store, records }: ListParts, log: number, filters: Filters, nowMs: number): number {
  const { kind, episodes, ...others } = filters;
  const isAllMemories = kind === "memory" && Object.values(others).every((filter) => filter === undefined);
  if (isAllMemories && !episodes) {
    const leftOut = episodes === false ? countListed({ store, records }, log, { kind, episodes: true }, nowMs) : 0;
    return records.tally(log, nowMs).memories - leftOut;
  }
  const { from, sql, values } = sourceOf(store, log, filters, nowMs);
  return store.sql<{ count: number }>(`SELECT count(*) AS count FROM ${from} WHERE ${sql}`).get(values)?.count ?? 0;
}

export function listedIds(store: Store, log: number, filters: Filters, nowMs: number): string[] {
  const { from, sql, values } = sourceOf(store, log, filters, nowMs);
  return store.json(`SELECT json_group_array(lower(hex(r.id))) FROM ${from} WHERE ${sql}`, values);
}

/** Newest first. */
export function listMemories({ store, records }: ListParts, query: ListQuery, nowMs: number): Page {
  const after = query.after === undefined ? undefined : decodePlace(query.after);
  const log = records.logOf(query.workspace);
  if (log === undefined) return { results: [], total: 0, next: null };
  const { from, sql, values } = sourceOf(store, log, query.filters, nowMs);
  const rows = newestFirst(nowMs, query.limit + 1, (part, limit, isMisdated) => {
    if (after?.isMisdated && !isMisdated) return [];
    const place = after?.isMisdated === isMisdated ? after.place : [];
    return store
      .sql<{ ref: number; place: string }>(
        `SELECT r.ref, r.at || '.' || r.born || '.' || lower(hex(r.id)) || ? AS place FROM ${from}
         WHERE ${sql} AND ${part.sql} ${place.length > 0 ? "AND (r.at, r.born, r.id) < (?, ?, unhex(?))" : ""}
         ORDER BY r.at DESC, r.born DESC, r.id DESC LIMIT ?`,
      )
      .all(isMisdated ? AMONG_MISDATED : "", values, part.values, place, limit);
  });
  const replacements = new Replacements(store, nowMs);
  const page = rows.slice(0, query.limit);

  return {
    results: page.flatMap(({ ref }) => {
      const record = records.load(ref);
      return (record && memoryOf(record, replacements)) ?? [];
    }),
    total: countListed({ store, records }, log, query.filters, nowMs),
    next: rows.length > query.limit ? Buffer.from(page.at(-1)?.place ?? "").toString("base64url") : null,
  };
}
