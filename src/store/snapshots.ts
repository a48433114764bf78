import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Database } from "better-sqlite3";
import { isoTime, type Random } from "../clock.js";
import { FleetmemError, messageOf } from "../errors.js";
import { LIMITS } from "../limits.js";
import { flushFoldersAbove } from "./folders.js";
import type { Home } from "./home.js";
import { runOffThread } from "./off-thread.js";
import { APPLICATION_ID, MIGRATIONS } from "./schema.js";
import { openSqlite } from "./sqlite.js";

/** Taken before a collection, or asked for. */
export type SnapshotKind = "gc" | "manual";

const MANAGED = /^(\d+)-(gc|manual)-\w+\.db$/;
const DRAFT = /\.partial(-journal|-wal|-shm)?$/;
const KEPT: Record<SnapshotKind, number> = { gc: LIMITS.gcSnapshotsKept, manual: LIMITS.manualSnapshotsKept };
const PAGES_PER_STEP = 256;

export function snapshotsDir(home: Home): string {
  return join(home.dir, "snapshots");
}

function namesIn(home: Home): string[] {
  return existsSync(snapshotsDir(home)) ? readdirSync(snapshotsDir(home)) : [];
}

/** Newest first. They are numbered, so the order holds whatever the clock does. */
export function managedSnapshots(home: Home): { file: string; number: number; kind: SnapshotKind }[] {
  return namesIn(home)
    .flatMap((name) => {
      const [, number, kind] = MANAGED.exec(name) ?? [];
      return kind ? { file: join(snapshotsDir(home), name), number: Number(number), kind: kind as SnapshotKind } : [];
    })
    .sort((a, b) => b.number - a.number);
}

/** A time for a file name. */
export function stampOf(nowMs: number): string {
  return isoTime(nowMs).replace(/[-:]|\.\d+/g, "");
}

export function nextSnapshotFile(home: Home, kind: SnapshotKind, nowMs: number): string {
  const number = String((managedSnapshots(home)[0]?.number ?? 0) + 1).padStart(6, "0");
  return join(snapshotsDir(home), `${number}-${kind}-${stampOf(nowMs)}.db`);
}

export function removeDatabase(file: string): void {
  for (const suffix of ["-wal", "-shm", "-journal", ""]) rmSync(file + suffix, { force: true });
}

/** Removes what killed processes left half written, if it was last touched before `beforeMs`. */
export function removeDrafts(home: Home, beforeMs = Infinity): void {
  for (const name of namesIn(home).filter((found) => DRAFT.test(found))) {
    const file = join(snapshotsDir(home), name);
    if ((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < beforeMs) rmSync(file, { force: true });
  }
}

/** Removes the oldest of a kind beyond those kept, and returns them. */
export function rotateSnapshots(home: Home, kind: SnapshotKind): string[] {
  const files = managedSnapshots(home).flatMap((snapshot) => (snapshot.kind === kind ? snapshot.file : []));
  const old = files.slice(KEPT[kind]);
  for (const file of old) removeDatabase(file);
  if (files[0]) removeDrafts(home, statSync(files[0]).mtimeMs - LIMITS.draftLifeMs);
  return old;
}

/** A second connection, held at one moment of a database while others write on. Close it when done. */
export function openPinned(file: string): Database {
  const db = openSqlite(file, { readonly: true, timeout: LIMITS.busyTimeoutMs });
  try {
    db.exec("BEGIN; SELECT count(*) FROM sqlite_schema");
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/**
 * Closes a reader that has held one moment for long. The WAL has grown meanwhile, and the next writer would have to
 * checkpoint all of it, so another thread stands ready to do that.
 */
export async function closePinned(file: string, reader: { close(): void }): Promise<void> {
  const walBytes = statSync(`${file}-wal`, { throwIfNoEntry: false })?.size ?? 0;
  if (walBytes > LIMITS.walBacklogBytes) {
    const checkpoint = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_checkpoint(PASSIVE)";
    // If it fails, the next writer tries, and reports why.
    await runOffThread(file, checkpoint, undefined, () => reader.close()).catch(() => {});
  }
  reader.close();
}

async function copyPages(source: Database, draft: string, signal: AbortSignal | undefined): Promise<void> {
  const handle = await open(draft, "wx", 0o600);
  let flushing: Promise<void> | undefined;
  try {
    await source.backup(draft, {
      progress() {
        signal?.throwIfAborted();
        // Flushing as it goes leaves little for the last step, which blocks.
        flushing ??= handle.sync().then(
          () => (flushing = undefined),
          () => {},
        );
        return PAGES_PER_STEP;
      },
    });
    await handle.sync();
  } finally {
    await handle.close();
  }
}

export interface SnapshotOptions {
  /** Given the finished copy before it gets its name. If this throws, the copy is removed. */
  check?(draft: string): Promise<void>;
  createsFolder?: boolean;
}

/** Copies one moment of a live database, without blocking its writers. The file appears whole or not at all. */
export async function writeSnapshot(
  database: string,
  file: string,
  random: Random,
  signal?: AbortSignal,
  { check, createsFolder = true }: SnapshotOptions = {},
): Promise<void> {
  const draft = `${file}.${random(4).toString("hex")}.partial`;
  // It stays pinned until the file has its name, so a purge cannot finish without seeing the file.
  const source = openPinned(database);
  try {
    if (createsFolder) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    await copyPages(source, draft, signal);
    const copy = openSqlite(draft, { fileMustExist: true });
    try {
      // Out of WAL mode it is one file, and can be read from a read-only disk.
      copy.pragma("journal_mode = DELETE");
    } finally {
      copy.close();
    }
    await check?.(draft);
    renameSync(draft, file);
    flushFoldersAbove(file);
  } catch (error) {
    if (existsSync(draft)) removeDatabase(draft);
    throw error;
  } finally {
    await closePinned(database, source);
  }
}

/** Opens a snapshot, or any copy of a node's database, to read it. */
export function openSnapshot(file: string): Database {
  if (!existsSync(file)) {
    throw new FleetmemError(
      "not_found",
      `There is no file ${file}.`,
      "`fleetmem snapshot list` shows this node's own.",
    );
  }
  let db: Database | undefined;
  try {
    db = openPinned(file);
    if (db.pragma("application_id", { simple: true }) !== APPLICATION_ID) throw new Error("fleetmem did not write it");
    if ((db.pragma("user_version", { simple: true }) as number) > MIGRATIONS.length) {
      throw new Error("a newer release of fleetmem wrote it");
    }
    return db;
  } catch (error) {
    db?.close();
    throw new FleetmemError(
      "invalid_input",
      `${file} cannot be read as a snapshot: ${messageOf(error)}.`,
      "Give a file that `fleetmem snapshot create` wrote. Nothing was changed.",
    );
  }
}
