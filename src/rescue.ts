import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { type Environment, systemEnvironment } from "./environment.js";
import { checkLogs, checkStorage, damageOrThrow, isCorruption } from "./features/maintenance/audit/check-log.js";
import { Problems } from "./features/maintenance/audit/problems.js";
import { withReadSnapshot } from "./features/maintenance/audit/read-snapshot.js";
import { markLost, resumeFromProfile } from "./features/maintenance/profile.js";
import { damagedDir } from "./features/maintenance/purge-copies.js";
import { salvage, seize, swapDatabase } from "./features/maintenance/salvage.js";
import { LIMITS } from "./limits.js";
import { loadOrCreateKey } from "./log/key-file.js";
import type { NodeKey } from "./log/keys.js";
import { Node } from "./node.js";
import { schemaDamageIn } from "./store/damage.js";
import { asStorageError } from "./store/failures.js";
import { flushFolder } from "./store/folders.js";
import type { Home } from "./store/home.js";
import { removeDatabase, stampOf } from "./store/snapshots.js";
import { openSqlite } from "./store/sqlite.js";
import { Store } from "./store/store.js";

export interface Rescue {
  /** Where the damaged database is now. */
  movedAside: string;
  /** How many of its frames were sound, and are in the new one. */
  salvaged: number;
  cause: string;
}

/** A `Store` would migrate the file first, which a damaged schema can make fail in any way. */
function schemaDamageOf(file: string): string | undefined {
  const db = openSqlite(file, { fileMustExist: true, timeout: LIMITS.busyTimeoutMs });
  try {
    return db.transaction(schemaDamageIn)(db);
  } catch (error) {
    return damageOrThrow(asStorageError(error, file));
  } finally {
    db.close();
  }
}

/** The first thing that is wrong with the database's schema, pages or logs. Views do not count: a rebuild mends those. */
async function damageIn(home: Home, key: NodeKey, { clock }: Environment): Promise<string | undefined> {
  const problems = new Problems();
  let store: Store | undefined;
  try {
    const damage = schemaDamageOf(home.databaseFile);
    if (damage) return damage;
    store = new Store(home.databaseFile, clock);
    await checkStorage(store, problems);
    if (problems.count === 0)
      await withReadSnapshot({ store, clock }, (snapshot) => checkLogs(snapshot, key.fingerprint, problems));
    return problems.verdict().problems[0]?.message;
  } catch (thrown) {
    const error = asStorageError(thrown, home.databaseFile);
    if (isCorruption(error)) return error.message;
    throw error;
  } finally {
    store?.close();
  }
}

async function buildReplacement(home: Home, file: string, key: NodeKey, environment: Environment): Promise<number> {
  const damaged = seize(home.databaseFile);
  try {
    mkdirSync(damagedDir(home), { recursive: true, mode: 0o700 });
    removeDatabase(file);
    const { parts } = new Node({ ...home, databaseFile: file }, key, environment);
    try {
      resumeFromProfile(parts);
      markLost(parts.store, environment.clock.now());
      const salvaged = await salvage(parts, damaged);
      // Closing would do this too, but would not say if it failed.
      parts.store.db.pragma("wal_checkpoint(TRUNCATE)");
      return salvaged;
    } finally {
      parts.store.close();
    }
  } finally {
    damaged.close();
  }
}

/**
 * Replaces a home's database if it is damaged, so that a reseed or a restore has one to fill. It runs before the node
 * is opened, since that may be impossible. Killed at any point, it leaves the old database or the whole new one.
 */
export async function rescueHome(home: Home, environment = systemEnvironment()): Promise<Rescue | undefined> {
  if (!existsSync(home.databaseFile)) return undefined;
  const key = loadOrCreateKey(home.keyFile, environment.random);
  const cause = await damageIn(home, key, environment);
  if (cause === undefined) return undefined;
  const replacement = join(damagedDir(home), "next.partial");
  const aside = join(
    damagedDir(home),
    `${stampOf(environment.clock.now())}-${environment.random(2).toString("hex")}.db`,
  );
  try {
    const salvaged = await buildReplacement(home, replacement, key, environment);
    swapDatabase(home.databaseFile, { replacement, aside });
    flushFolder(home.dir);
    return { movedAside: aside, salvaged, cause };
  } catch (error) {
    throw asStorageError(error, home.databaseFile);
  }
}
