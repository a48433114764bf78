// `secure_delete` zeroes a row where it is now. But a page that was split or merged keeps old copies of rows in its
// gap, and a rebuild frees pages without zeroing them. No statement but VACUUM reaches those, so they are zeroed in the
// file itself, in rounds:
//
// 1. Under the write lock, a reader is pinned and the whole WAL is checkpointed. No checkpoint can pass that reader, so
//    the file now stands still and can be wiped, while writers go on in the WAL.
// 2. They may copy old bytes from their caches, even to another page number. So each round starts with a commit, which
//    makes every connection drop its cache, and wipes the pages that were written during the round before.
// 3. Once those are few, the last round runs under the write lock.
import { fstatSync, openSync, readSync, statSync } from "node:fs";
import type { Database } from "better-sqlite3";
import { LIMITS } from "../../../limits.js";
import { openPinned } from "../../../store/snapshots.js";
import { openSqlite } from "../../../store/sqlite.js";
import type { Store } from "../../../store/store.js";
import { Pages } from "./pages.js";

const WAL_HEADER_BYTES = 32;
const WAL_SALT_OFFSET = 16;
const FRAME_HEADER_BYTES = 24;

/** A pinned reader, and the frames of the WAL since the one before. */
interface Moment {
  reader: Database;
  /** It changes whenever the WAL starts again from its first frame. */
  salt: bigint;
  from: number;
  to: number;
  /** How many frames the file lacked. */
  uncopied: number;
}

/** For a process of its own: it blocks, and keeps its files open until that ends. */
export class Wiper {
  private readonly pageSize: number;
  private readonly pages: Pages;
  private readonly wal: number;
  /** A connection cannot checkpoint inside its own transaction. */
  private readonly checkpointer: Database;
  private reached: Moment | undefined;
  private readonly written = new Set<number>();

  constructor(private readonly store: Store) {
    const { file, db } = store;
    this.pageSize = db.pragma("page_size", { simple: true }) as number;
    this.pages = new Pages(file, this.pageSize);
    this.wal = openSync(`${file}-wal`, "r");
    this.checkpointer = openSqlite(file, { fileMustExist: true, timeout: LIMITS.busyTimeoutMs });
    this.checkpointer.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
    if (fstatSync(this.pages.descriptor).ino !== statSync(file).ino) throw new Error(`${file} was replaced`);
  }

  /** False if a reader stays at an earlier moment, or the writers never leave few enough pages. */
  run(): boolean {
    // The list of free pages comes first. A page of it that is reused for a long row keeps its old end.
    return this.catchUp() && this.wipeAll() && this.catchUp();
  }

  private wipeAll(): boolean {
    const reader = this.freeze();
    if (!reader) return false;
    this.written.clear();
    this.pages.wipeAll(reader);
    this.pages.flush();
    return true;
  }

  private catchUp(): boolean {
    let isLast = false;
    const wipeWritten = (): void => {
      this.pages.wipe(this.written);
      this.written.clear();
    };
    const wipeIfFew = (): void => {
      isLast = this.written.size <= LIMITS.wipeLockedPages;
      if (isLast) wipeWritten();
    };
    for (let round = 0; round < LIMITS.wipeRounds && !isLast; round++) {
      if (!this.freeze(wipeIfFew)) return false;
      if (!isLast) wipeWritten();
      this.pages.flush();
    }
    return isLast;
  }

  /**
   * Makes the file one whole moment, and returns a reader that keeps it so. A checkpoint skips pages that have a later
   * frame, so only one under the lock is whole. A long backlog is first shortened without the lock.
   */
  private freeze(whileLocked?: () => void): Database | undefined {
    for (let round = 0; round < LIMITS.wipeRounds; round++) {
      const { moment, isWhole } = this.store.write(() => {
        const moment = this.pin();
        const isWhole = moment.uncopied <= LIMITS.wipeLockedPages && this.reach(moment, LIMITS.sliceMs);
        if (isWhole) whileLocked?.();
        return { moment, isWhole };
      });
      if (isWhole) return moment.reader;
      if (!this.reach(moment, LIMITS.wipePatienceMs)) break;
    }
    return undefined;
  }

  /** Under the write lock. It also gives the commit a page to write. */
  private pin(): Moment {
    const { db, file } = this.store;
    const reader = openPinned(file);
    const { log, checkpointed } = this.checkpoint("NOOP");
    if (log < 0) throw new Error("the length of the WAL is unknown");
    const salt = this.readWal(WAL_SALT_OFFSET).readBigUInt64BE();
    db.pragma(`user_version = ${db.pragma("user_version", { simple: true })}`);
    const last = this.reached ?? { salt, to: log };
    return { reader, salt, from: salt === last.salt ? last.to : 0, to: log, uncopied: log - checkpointed };
  }

  /** Notes the pages that were written up to the moment, and checkpoints that far. */
  private reach(moment: Moment, patienceMs: number): boolean {
    if (moment !== this.reached) {
      // The last reader has kept these frames out of the file, so the WAL cannot have started again over them.
      for (let frame = moment.from; frame < moment.to; frame++)
        this.written.add(this.readWal(WAL_HEADER_BYTES + frame * (FRAME_HEADER_BYTES + this.pageSize)).readUInt32BE());
      this.reached?.reader.close();
      this.reached = moment;
    }
    const isBehind = (): boolean => moment.uncopied > 0 && this.checkpoint("PASSIVE").checkpointed < moment.to;
    for (let waitedMs = 0; isBehind(); waitedMs += LIMITS.lockPollMs) {
      if (waitedMs >= patienceMs) return false;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LIMITS.lockPollMs);
    }
    return true;
  }

  /** NOOP only counts. PASSIVE gives -1 for both while another connection checkpoints. */
  private checkpoint(mode: "NOOP" | "PASSIVE"): { log: number; checkpointed: number } {
    return this.checkpointer.prepare(`PRAGMA wal_checkpoint(${mode})`).get() as { log: number; checkpointed: number };
  }

  private readWal(offset: number): Buffer {
    const bytes = Buffer.alloc(8);
    readSync(this.wal, bytes, 0, bytes.length, offset);
    return bytes;
  }
}
