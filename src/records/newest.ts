import { LIMITS } from "../limits.js";
import { KIND } from "../log/header.js";
import { nextTime } from "../log/hybrid-time.js";
import type { Store } from "../store/store.js";
import { type Condition, conditionOf, type Filters } from "./filters.js";

/**
 * True, on `records r`, of a record that a clock far ahead has dated. A memory that its writer dated in the future on
 * purpose was still born in the past.
 */
export function misdated(nowMs: number): Condition {
  const horizonMs = nowMs + LIMITS.misdatedMs;
  return {
    sql: `(r.at > ? AND (r.born > ? OR +r.kind <> ${KIND.memory}))`,
    values: [horizonMs, nextTime(0, horizonMs)],
  };
}

/**
 * Up to `limit` rows of a query that orders by date, with the misdated last: they would otherwise be the newest for
 * years. Two queries, so that each can walk its index. `select` adds `part` to its conditions.
 */
export function newestFirst<Row>(
  nowMs: number,
  limit: number,
  select: (part: Condition, limit: number, isMisdated: boolean) => Row[],
): Row[] {
  const { sql, values } = misdated(nowMs);
  const rows = select({ sql: `NOT ${sql}`, values }, limit, false);
  return rows.length < limit ? rows.concat(select({ sql, values }, limit - rows.length, true)) : rows;
}

/** The newest records that pass the filters. */
export function latestRefs(store: Store, log: number, filters: Filters, limit: number, nowMs: number): number[] {
  const { sql, values } = conditionOf(log, filters, nowMs);
  return newestFirst(nowMs, limit, (part, most) =>
    store
      .values<[number]>(
        `SELECT r.ref FROM records r WHERE ${sql} AND ${part.sql} ORDER BY r.at DESC, r.born DESC LIMIT ?`,
      )
      .all(values, part.values, most)
      .flat(),
  );
}
