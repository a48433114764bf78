import { existsSync, linkSync, renameSync } from "node:fs";
import type { Database } from "better-sqlite3";
import { FleetmemError, systemCodeOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { openSqlite } from "../../store/sqlite.js";
import { unlessDamaged } from "./copy.js";
import { type MergeParts, mergeDatabase } from "./merge.js";

/** What only this node has, and its profile leaves out because it changes too often. */
const TABLES_SALVAGED = ["tokens", "invites", "obligations"];

/** Opens a damaged database, and keeps every other process out of it until it is closed. */
export function seize(file: string): Database {
  const db = openSqlite(file, { fileMustExist: true, timeout: LIMITS.oneShotMs });
  try {
    // With a writable schema SQLite reads what it can of a file that was cut short, instead of refusing all of it.
    db.unsafeMode().exec("PRAGMA writable_schema = ON");
    unlessDamaged(() => db.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"));
    return db;
  } catch (error) {
    db.close();
    if (!systemCodeOf(error).startsWith("SQLITE_BUSY")) throw error;
    // A process that kept the old file open would go on acknowledging writes into it.
    throw new FleetmemError(
      "storage_failed",
      `${file} is damaged and must be replaced, but another process has it open.`,
      "Stop `fleetmem serve` and the agents that use this home, then run the command again. Nothing was changed.",
      { reason: "busy" },
    );
  }
}

function salvageTable({ store }: MergeParts, damaged: Database, table: string): void {
  const rows = unlessDamaged(() => damaged.prepare<[], unknown[]>(`SELECT * FROM ${table}`).raw().all()) ?? [];
  store.write(() => {
    for (const row of rows) {
      try {
        store.sql(`INSERT INTO ${table} VALUES (${row.map(() => "?")})`).run(row);
      } catch (error) {
        if (!/^SQLITE_(CONSTRAINT|MISMATCH|ERROR)/.test(systemCodeOf(error))) throw error;
      }
    }
  });
}

/** Carries over whatever still passes its checks, unsent writes and local workspaces among it. */
export async function salvage(parts: MergeParts, damaged: Database): Promise<number> {
  const { frames } = await mergeDatabase(parts, damaged, { refusesForeign: true });
  for (const table of TABLES_SALVAGED) salvageTable(parts, damaged, table);
  return frames;
}

/** At no point is the home without a database, nor the new one beside the old one's WAL. */
export function swapDatabase(file: string, { replacement, aside }: { replacement: string; aside: string }): void {
  linkSync(file, aside);
  for (const suffix of ["-wal", "-shm"]) if (existsSync(file + suffix)) renameSync(file + suffix, aside + suffix);
  renameSync(replacement, file);
}
