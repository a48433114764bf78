import { chmodSync, existsSync } from "node:fs";
import type { Database, Statement } from "better-sqlite3";
import type { Clock } from "../clock.js";
import { FleetmemError, systemCodeOf } from "../errors.js";
import { LIMITS } from "../limits.js";
import { asStorageError } from "./failures.js";
import { fileCheckOf } from "./file-check.js";
import { MIGRATIONS, migrate } from "./schema.js";
import { openSqlite } from "./sqlite.js";
import { type Attempt, WriteQueue } from "./write-queue.js";

const WAL_RETRY_MS = 10;

const isBusy = (error: unknown): boolean => systemCodeOf(error).startsWith("SQLITE_BUSY");

/** The first switch to WAL ignores the busy timeout, so processes that create a home together take turns. */
function switchToWal(db: Database, patienceMs: number): void {
  for (const startedSec = process.uptime(); ; ) {
    try {
      db.pragma("journal_mode = WAL");
      return;
    } catch (error) {
      if (!isBusy(error) || (process.uptime() - startedSec) * 1000 >= patienceMs) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, WAL_RETRY_MS);
    }
  }
}

function openDatabase(file: string, patienceMs: number): Database {
  let db: Database | undefined;
  try {
    const isNew = !existsSync(file);
    db = openSqlite(file, { timeout: patienceMs });
    // The home may be a folder that others can enter. The WAL takes its mode from this file.
    if (isNew && !db.memory) chmodSync(file, 0o600);
    switchToWal(db, patienceMs);
    // On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore `fullfsync`.
    db.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY");
    migrate(db);
    return db;
  } catch (error) {
    db?.close();
    throw asStorageError(error, file);
  }
}

/** One connection to a home's database. Work inside a transaction is synchronous: it may not await. */
export class Store {
  readonly db: Database;
  private readonly statements = new Map<string, Statement>();
  private readonly arrayStatements = new Map<string, Statement>();
  private readonly transaction: ReturnType<Database["transaction"]>;
  private readonly checkFiles: () => void;
  private readonly queue: WriteQueue;

  constructor(
    readonly file: string,
    clock: Clock,
    private readonly patienceMs: number = LIMITS.busyTimeoutMs,
  ) {
    this.db = openDatabase(file, patienceMs);
    this.transaction = this.db.transaction((work: () => unknown) => work());
    this.checkFiles = this.db.memory ? () => {} : fileCheckOf(file, (name) => this.pragma(name));
    this.queue = new WriteQueue(clock, {
      attempt: (work, isDurable) => (isDurable ? this.attempt(work, 0) : this.withoutSync(() => this.attempt(work, 0))),
      savepoint: (work) => this.write(work),
      isInTransaction: () => this.db.inTransaction,
    });
    this.queue.patienceMs = patienceMs;
  }

  /** How many commits `writeGrouped` has made. */
  get groups(): number {
    return this.queue.groups;
  }

  /** Throws if the files are no longer the home's, or a later release has migrated them. Every write checks this. */
  requireCurrent(): void {
    this.checkFiles();
    const version = this.pragma("user_version");
    if (version === MIGRATIONS.length) return;
    throw new FleetmemError(
      "storage_failed",
      `Another release of fleetmem has changed ${this.file} to schema version ${version}. Nothing was written.`,
      "Restart this process, or the client that started it, with the newest fleetmem on this machine.",
      { reason: "newer" },
    );
  }

  /** A prepared statement, kept for the life of the connection. Values are bound, never written into `text`. */
  sql<Row = unknown>(text: string): Statement<unknown[], Row> {
    let statement = this.statements.get(text);
    if (!statement) {
      statement = this.prepare(text);
      this.statements.set(text, statement);
    }
    return statement as Statement<unknown[], Row>;
  }

  /** The same, with each row as an array. Naming a row's columns takes longer than most queries do. */
  values<Row extends unknown[]>(text: string): Statement<unknown[], Row> {
    let statement = this.arrayStatements.get(text);
    if (!statement) {
      statement = this.prepare(text).raw();
      this.arrayStatements.set(text, statement);
    }
    return statement as Statement<unknown[], Row>;
  }

  /** The answer of a query that gives one JSON value, which crosses from SQLite much faster than many rows. */
  json<Value>(text: string, ...values: unknown[]): Value {
    return JSON.parse((this.values<[string]>(text).get(...values) as [string])[0]);
  }

  /** Runs `work` on one consistent snapshot. */
  read<T>(work: () => T): T {
    return this.db.inTransaction ? work() : this.run("deferred", work);
  }

  /**
   * Runs `work` under the write lock, and returns once it is on disk. Inside a transaction it is a savepoint.
   * The whole process stands still while it waits for the lock, so what a server runs uses the methods below.
   */
  write<T>(work: () => T): T {
    if (this.db.inTransaction) return this.run("immediate", work);
    // SQLite's own wait sleeps up to 100 ms at a time, and would miss the short pauses that long work leaves.
    for (let waitedMs = 0; ; waitedMs += LIMITS.lockPollMs) {
      const attempt = this.attempt(work, LIMITS.lockPollMs);
      if ("result" in attempt) return attempt.result;
      if (waitedMs >= this.queue.patienceMs) throw attempt.busy;
    }
  }

  /** Like `write`, but the process works on while it waits for the lock. If the lock is free it runs at once. */
  writeAsync<T>(work: () => T): Promise<T> {
    return this.queue.now(work);
  }

  /** Like `writeAsync`, but writes that arrive together share one commit. One that throws is undone alone. */
  writeGrouped<T>(work: () => T): Promise<T> {
    return this.queue.grouped(work);
  }

  /**
   * For bookkeeping that a power cut may safely undo. It does not wait for the disk, and for the lock only briefly:
   * after that it resolves to undefined, and the work is done when the lock is free, or not at all.
   */
  writeNote<T>(work: () => T): Promise<T | undefined> {
    return this.queue.briefly(work);
  }

  /** Whether writes are waiting for a lock that another process has held for long. */
  isLockStuck(): boolean {
    return this.queue.isStuck();
  }

  /** From now on a write fails rather than wait long for the lock. For a process that has no caller left to serve. */
  hurry(): void {
    this.queue.patienceMs = LIMITS.bookkeepingWaitMs;
  }

  /** Changes whenever another connection has committed. */
  dataVersion(): number {
    return (this.sql("PRAGMA data_version").get() as { data_version: number }).data_version;
  }

  close(): void {
    this.queue.close();
    this.db.close();
  }

  /** SQLite compiles a statement again on every run if its LIMIT is a bare parameter. */
  private prepare(text: string): Statement {
    return this.db.prepare(text.replace(/\bLIMIT (?=[?@])/g, "LIMIT +"));
  }

  private run<T>(mode: "deferred" | "immediate", work: () => T): T {
    try {
      return this.transaction[mode](work) as T;
    } catch (error) {
      throw asStorageError(error, this.file);
    }
  }

  private pragma(name: string): number {
    return (this.values<[number]>(`PRAGMA ${name}`).get() as [number])[0];
  }

  /** One try for the write lock. */
  private attempt<T>(work: () => T, waitMs: number): Attempt<T> {
    let isLocked = false;
    const locked = (): T => {
      isLocked = true;
      this.requireCurrent();
      return work();
    };
    this.db.exec(`PRAGMA busy_timeout = ${waitMs}`);
    try {
      return { result: this.transaction.immediate(locked) as T };
    } catch (error) {
      if (isLocked || !isBusy(error)) throw asStorageError(error, this.file);
      return { busy: asStorageError(error, this.file) };
    } finally {
      this.db.exec(`PRAGMA busy_timeout = ${this.patienceMs}`);
    }
  }

  private withoutSync<T>(write: () => T): T {
    this.db.exec("PRAGMA synchronous = NORMAL");
    try {
      return write();
    } finally {
      this.db.exec("PRAGMA synchronous = FULL");
    }
  }
}
