import { type Clock, isoTime } from "../../../clock.js";
import { LIMITS } from "../../../limits.js";
import { setting } from "../../../store/settings.js";
import type { Store } from "../../../store/store.js";

// What the database says of backups. Nothing here touches their folder, which may be slow or away.

interface ScheduleParts {
  store: Store;
  clock: Clock;
}

export interface BackupReport {
  state: "ok" | "overdue" | "failing";
  /** When the newest backup was last known to hold every write. */
  lastAt: string | null;
  /** True while backups may hold text that was purged. */
  purgePending: boolean;
  problem: string | null;
  fix: string | null;
}

export const NO_WORKER_HINT =
  "Run `fleetmem service install`, or schedule `fleetmem snapshot create --backup`, which makes one now.";

export function lastSeq(store: Store): number {
  return store.sql<{ seq: number | null }>("SELECT max(seq) AS seq FROM frames").get()?.seq ?? 0;
}

/** A time in the future means that the clock was or is wrong, so nothing waits for it. */
function isPast(clock: Clock, since: number, waitMs: number): boolean {
  return clock.now() < since || clock.now() - since >= waitMs;
}

export function retryMs(store: Store): number {
  return Math.min(setting(store, "backup.every"), LIMITS.backupRetryMs);
}

export function isBackupDue({ store, clock }: ScheduleParts): boolean {
  if (setting(store, "backup.dir") === null) return false;
  const { done, failure } = setting(store, "backups");
  if (failure) return isPast(clock, failure.at, retryMs(store));
  return !done || isPast(clock, done.at, setting(store, "backup.every"));
}

/** Undefined while backups are off. A node that has not changed is never overdue. */
export function reportBackups({ store, clock }: ScheduleParts): BackupReport | undefined {
  if (setting(store, "backup.dir") === null) return undefined;
  const { since: setAt, done, failure, purgesMissed } = setting(store, "backups");
  const known = { lastAt: done && isoTime(done.at), purgePending: purgesMissed > 0 };
  if (failure) {
    const purged = known.purgePending ? " Backups may still hold purged text." : "";
    return { state: "failing", ...known, problem: failure.message + purged, fix: failure.hint };
  }
  const oldest = store
    .sql<{ at: number }>("SELECT stored_at AS at FROM frames WHERE seq > ? ORDER BY seq LIMIT 1")
    .get(done?.seq ?? 0);
  const allowedMs = setting(store, "backup.every") + LIMITS.backupGraceMs;
  if (!oldest || Math.abs(clock.now() - Math.max(oldest.at, setAt)) < allowedMs) {
    return { state: "ok", ...known, problem: null, fix: null };
  }
  const problem = `A backup is overdue: writes since ${isoTime(oldest.at)} are in none.`;
  return { state: "overdue", ...known, problem, fix: NO_WORKER_HINT };
}
