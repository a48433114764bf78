// The life of a body in a home, and the only writes to the tables that track it. Call these inside a transaction.
//
//   wanted (missing_bodies) ── stored ──▶ live (bodies) ── retired ──▶ kept for a window (retired_bodies) ──▶ erased
//      ▲                                    │ its memory expires
//      └──────── wanted again ──────── expired (expired_bodies)
//
// A purge erases a body at any stage, and stays pending until the body has left the files too.
import { LIMITS } from "../limits.js";
import type { RecordId } from "../names.js";
import { type Settings, setting } from "../store/settings.js";
import type { Store } from "../store/store.js";
import { epochMsOf } from "./hybrid-time.js";

export function storeBody(store: Store, slot: number, bytes: Buffer): void {
  store.sql("INSERT INTO bodies VALUES (?, ?)").run(slot, bytes);
}

export function wantBody(store: Store, slot: number, log: number): void {
  store.sql("INSERT OR REPLACE INTO missing_bodies VALUES (?, ?)").run(slot, log);
}

/** False if it was not wanted. */
export function stopWanting(store: Store, slot: number): boolean {
  return store.sql("DELETE FROM missing_bodies WHERE slot = ?").run(slot).changes > 0;
}

/** False if it was not held. */
export function eraseBody(store: Store, slot: number): boolean {
  unretire(store, slot);
  return store.sql("DELETE FROM bodies WHERE slot = ?").run(slot).changes > 0;
}

export function markExpired(store: Store, slot: number, expiresAt: number | undefined): void {
  eraseBody(store, slot);
  store.sql("INSERT OR REPLACE INTO expired_bodies VALUES (?, ?)").run(slot, expiresAt);
}

/** False if it was not marked. */
export function unmarkExpired(store: Store, slot: number): boolean {
  return store.sql("DELETE FROM expired_bodies WHERE slot = ?").run(slot).changes > 0;
}

export function notePurge(store: Store, log: number, record: RecordId): void {
  store.sql("INSERT INTO pending_purges (log, record) VALUES (?, unhex(?))").run(log, record);
}

/** The number of the latest purge that is not finished, or 0. */
export function lastPendingPurge(store: Store): number {
  return store.sql<{ id: number | null }>("SELECT max(id) AS id FROM pending_purges").get()?.id ?? 0;
}

export function clearPurges(store: Store, last: number): void {
  store.sql("DELETE FROM pending_purges WHERE id <= ?").run(last);
}

// A clock that shows an earlier time than was seen before is either behind now, or was ahead then. A node cannot tell
// which. So a window starts at the later time, which is safe if the clock is behind. While that start lies in the
// future, an "early" window also runs from when the clock first said so, which ends it if the clock was ahead.

/** When the window of a body that stops being live now starts. `times` are hybrid times of the record's versions. */
export function windowStart(note: Settings["clock"], nowMs: number, times: readonly number[] = []): number {
  const latestMs = times.reduce(
    (latest, time) => Math.max(latest, epochMsOf(time)),
    Math.max(note?.seenAt ?? 0, note?.setBackFrom ?? 0),
  );
  return latestMs > nowMs + LIMITS.clockLeadMs ? latestMs : nowMs;
}

/** Starts the body's window, unless it has one. */
export function retire(store: Store, slot: number, nowMs: number, times: readonly number[] = []): void {
  const since = windowStart(setting(store, "clock"), nowMs, times);
  const isNew = store.sql("INSERT OR IGNORE INTO retired_bodies VALUES (?, ?)").run(slot, since).changes > 0;
  if (isNew && since > nowMs) store.sql("INSERT OR REPLACE INTO early_windows VALUES (?, ?)").run(slot, nowMs);
}

export function unretire(store: Store, slot: number): void {
  store.sql("DELETE FROM retired_bodies WHERE slot = ?").run(slot);
  store.sql("DELETE FROM early_windows WHERE slot = ?").run(slot);
}

/** Gives an early window to each retired body whose own starts in the future, and to no other. */
export function reviewWindows(store: Store, nowMs: number): void {
  const future = "FROM retired_bodies WHERE since > ?";
  const horizonMs = nowMs + LIMITS.clockLeadMs;
  if (!store.sql(`SELECT 1 ${future} UNION ALL SELECT 1 FROM early_windows`).get(horizonMs)) return;
  store.write(() => {
    store.sql(`DELETE FROM early_windows WHERE slot NOT IN (SELECT slot ${future})`).run(horizonMs);
    store.sql(`INSERT OR IGNORE INTO early_windows SELECT slot, ? ${future}`).run(nowMs, horizonMs);
  });
}

/** On `retired_bodies r`, after `reviewWindows`. */
const IS_DUE = "(since <= @cutoffMs OR (SELECT since FROM early_windows WHERE slot = r.slot) <= @cutoffMs)";

export function countDue(store: Store, cutoffMs: number): number {
  const query = `SELECT count(*) AS count FROM retired_bodies r WHERE ${IS_DUE}`;
  return store.sql<{ count: number }>(query).get({ cutoffMs })?.count ?? 0;
}

/** The next retired bodies, by slot, whose window ended by the cutoff. */
export function dueAfter(store: Store, after: number, cutoffMs: number, limit: number): number[] {
  const query = `SELECT slot FROM retired_bodies r WHERE slot > @after AND ${IS_DUE} ORDER BY slot LIMIT @limit`;
  return store.values<[number]>(query).all({ after, cutoffMs, limit }).flat();
}
