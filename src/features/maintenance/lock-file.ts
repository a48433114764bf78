import { chmodSync } from "node:fs";
import { join } from "node:path";
import { type Clock, sleep } from "../../clock.js";
import { systemCodeOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Home } from "../../store/home.js";
import { openSqlite } from "../../store/sqlite.js";

/**
 * For work that one process of a home should do at a time. The lock is SQLite's, on an empty file, so it ends with its
 * process. Undefined if another process has it for longer than `waitMs`.
 */
export async function withLockFile<T>(
  { home, clock }: { home: Home; clock: Clock },
  { name, waitMs, signal }: { name: string; waitMs: number; signal?: AbortSignal | undefined },
  work: () => Promise<T>,
): Promise<T | undefined> {
  const file = join(home.dir, name);
  const db = openSqlite(file, { timeout: 0 });
  const isTaken = (): boolean => {
    try {
      db.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
      return true;
    } catch (error) {
      if (systemCodeOf(error).startsWith("SQLITE_BUSY")) return false;
      throw error;
    }
  };
  try {
    chmodSync(file, 0o600);
    for (let waitedMs = 0; !isTaken(); waitedMs += LIMITS.sliceMs) {
      if (waitedMs >= waitMs) return undefined;
      signal?.throwIfAborted();
      await sleep(clock, LIMITS.sliceMs);
    }
    return await work();
  } finally {
    db.close();
  }
}
