import { chmodSync, existsSync } from "node:fs";
import Sqlite, { type Database, type Statement } from "better-sqlite3";
import type { Clock } from "../clock.js";
import { systemCodeOf } from "../errors.js";
import { LIMITS } from "../limits.js";
import { asStorageError } from "./failures.js";
import { migrate } from "./schema.js";

interface QueuedWrite {
  work: () => unknown;
  resolve: (result: never) => void;
  reject: (error: unknown) => void;
}

const WAL_RETRY_MS = 10;
const LOOK_BRIEFLY = `PRAGMA busy_timeout = ${LIMITS.lockPollMs}`;
const WAIT_AS_USUAL = `PRAGMA busy_timeout = ${LIMITS.busyTimeoutMs}`;

const isBusy = (error: unknown): boolean => systemCodeOf(error).startsWith("SQLITE_BUSY");

/** The first switch to WAL ignores the busy timeout, so processes that create a home together take turns. */
function switchToWal(db: Database): void {
  for (let waitedMs = 0; ; waitedMs += WAL_RETRY_MS) {
    try {
      db.pragma("journal_mode = WAL");
      return;
    } catch (error) {
      if (!isBusy(error) || waitedMs >= LIMITS.busyTimeoutMs) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, WAL_RETRY_MS);
    }
  }
}

function openDatabase(file: string): Database {
  let db: Database | undefined;
  try {
    const isNew = !existsSync(file);
    db = new Sqlite(file, { timeout: LIMITS.busyTimeoutMs });
    // The home may be a folder that others can enter. The WAL takes its mode from this file.
    if (isNew && !db.memory) chmodSync(file, 0o600);
    switchToWal(db);
    db.exec("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY");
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
  /** How many commits `writeGrouped` has made. */
  groups = 0;
  private readonly statements = new Map<string, Statement>();
  private readonly arrayStatements = new Map<string, Statement>();
  private readonly transaction: ReturnType<Database["transaction"]>;
  private queue: QueuedWrite[] = [];

  constructor(
    readonly file: string,
    private readonly clock: Clock,
  ) {
    this.db = openDatabase(file);
    this.transaction = this.db.transaction((work: () => unknown) => work());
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

  /** Runs `work` under the write lock, and returns once it is on disk. Inside a transaction it is a savepoint. */
  write<T>(work: () => T): T {
    if (this.db.inTransaction) return this.run("immediate", work);
    // SQLite's own wait sleeps up to 100 ms at a time, and would miss the short pauses that long work leaves.
    let isLocked = false;
    const locked = (): T => {
      isLocked = true;
      return work();
    };
    this.db.exec(LOOK_BRIEFLY);
    try {
      for (let waitedMs = 0; ; waitedMs += LIMITS.lockPollMs) {
        try {
          return this.transaction.immediate(locked) as T;
        } catch (error) {
          if (isLocked || !isBusy(error) || waitedMs >= LIMITS.busyTimeoutMs) throw asStorageError(error, this.file);
        }
      }
    } finally {
      this.db.exec(WAIT_AS_USUAL);
    }
  }

  /** Like `write`, without waiting for the disk. Only for bookkeeping that a power cut may safely undo. */
  writeLazily<T>(work: () => T): T {
    if (this.db.inTransaction) return work();
    this.db.exec("PRAGMA synchronous = NORMAL");
    try {
      return this.write(work);
    } finally {
      this.db.exec("PRAGMA synchronous = FULL");
    }
  }

  /** Like `write`, but writes that arrive together share one commit. One that throws is undone alone. */
  writeGrouped<T>(work: () => T): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.queue.push({ work, resolve, reject }) === 1) this.clock.after(0, () => this.flush());
    });
  }

  /** Changes whenever another connection has committed. */
  dataVersion(): number {
    return (this.sql("PRAGMA data_version").get() as { data_version: number }).data_version;
  }

  close(): void {
    this.flush();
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

  private flush(): void {
    const group = this.queue;
    if (group.length === 0) return;
    this.queue = [];
    this.groups++;
    const attempt = ({ work, resolve, reject }: QueuedWrite): (() => void) => {
      try {
        const result = group.length === 1 ? work() : this.write(work);
        return () => resolve(result as never);
      } catch (error) {
        // A lone write has no savepoint, and SQLite itself ends the transaction on a full disk.
        if (group.length === 1 || !this.db.inTransaction) throw error;
        return () => reject(error);
      }
    };
    try {
      for (const settle of this.write(() => group.map(attempt))) settle();
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
  }
}
