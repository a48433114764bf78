import type { Clock, Random } from "../clock.js";
import type { Chain, Fingerprint, FrameId, LogId, Position, Workspace } from "../names.js";
import type { Store } from "../store/store.js";
import { storable } from "./body.js";
import { markExpired, stopWanting, storeBody } from "./body-tables.js";
import { decodeStored, type Parcel } from "./frame.js";
import { KIND } from "./header.js";
import { adoptTime } from "./hybrid-time.js";
import { EMPTY_CHAIN, nextChain, randomLogId } from "./ids.js";
import type { LogHead } from "./port.js";

/** A header counts its changes in two bytes. */
export const SLOTS_PER_FRAME = 65536;

export function slotOf(seq: number, index: number): number {
  return seq * SLOTS_PER_FRAME + index;
}

export interface LogRow extends LogHead {
  /** The number that stands for this workspace in other tables. */
  log: number;
  time: number;
  local: 0 | 1;
}

export interface StoredFrame extends Parcel {
  log: number;
  seq: number;
  position: Position;
  storedAt: number;
}

/** Keeps the views in step with the log. It is called inside the transaction that changes the log. */
export interface Projector {
  /** Frames of one log, in its order. */
  fold(...frames: StoredFrame[]): void;
  /** `insert` stores the body; the folder calls it between looking at the record as it was and as it is. */
  fill(stored: StoredFrame, index: number, insert: () => void): void;
}

const LOGS = "SELECT id, workspace, lower(hex(log_id)), position, lower(hex(chain)), time, local FROM logs";
const LOG_BY_NAME = `${LOGS} WHERE workspace = ?`;
const FRAMES = "SELECT seq, log, position, stored_at, bytes FROM frames";
const FRAME_BY_ID = `${FRAMES} WHERE id = unhex(?) AND log = ?`;
const FRAME_BY_KEY = `${FRAMES} INDEXED BY frames_by_key WHERE key_hash = unhex(?) AND log = ? ORDER BY time, id`;
const FRAMES_AFTER = `${FRAMES} WHERE log = ? AND position > ? ORDER BY position LIMIT ?`;

type LogValues = [number, Workspace, LogId, Position, Chain, number, 0 | 1];
type FrameValues = [seq: number, log: number, position: Position, storedAt: number, bytes: Buffer];

function logRowOf([log, workspace, logId, position, chain, time, local]: LogValues): LogRow {
  return { log, workspace, logId, position, chain, time, local };
}

/** The log tables of a home, for use inside transactions. sqlite-log.ts offers them to sync. */
export class SqliteFrames {
  /** Called, inside the transaction, for each workspace that this process appends to. */
  onAppend: (workspace: Workspace) => void = () => {};
  /** Called, inside the transaction, with frames of one log that were folded or got a body. It may append. */
  onFolded: (frames: readonly StoredFrame[]) => void = () => {};

  constructor(
    private readonly store: Store,
    private readonly projector: Projector,
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  logOf(workspace: Workspace): LogRow | undefined {
    const values = this.store.values<LogValues>(LOG_BY_NAME).get(workspace);
    return values && logRowOf(values);
  }

  logs(): LogRow[] {
    return this.store.values<LogValues>(`${LOGS} ORDER BY workspace`).all().map(logRowOf);
  }

  ensureLog(workspace: Workspace): LogRow {
    const existing = this.logOf(workspace);
    if (existing) return existing;
    this.store
      .sql("INSERT INTO logs VALUES (NULL, ?, unhex(?), 0, unhex(?), 0, 0)")
      .run(workspace, randomLogId(this.random), EMPTY_CHAIN);
    return this.ensureLog(workspace);
  }

  setLocal(workspace: Workspace, local: boolean): void {
    this.store.sql("UPDATE logs SET local = ? WHERE id = ?").run(Number(local), this.ensureLog(workspace).log);
  }

  byId(log: number, id: FrameId): StoredFrame | undefined {
    const row = this.store.values<FrameValues>(FRAME_BY_ID).get(id, log);
    return row && this.withBodies(row);
  }

  bySeq(seq: number): StoredFrame {
    return this.withBodies(this.store.values<FrameValues>(`${FRAMES} WHERE seq = ?`).get(seq) as FrameValues);
  }

  /** If two nodes used one key offline, every node answers with the earlier frame. */
  byKeyHash(log: number, keyHash: string): StoredFrame | undefined {
    const row = this.store.values<FrameValues>(FRAME_BY_KEY).get(keyHash, log);
    return row && this.withBodies(row);
  }

  after(log: number, position: number, limit: number): StoredFrame[] {
    return this.store
      .values<FrameValues>(FRAMES_AFTER)
      .all(log, position, limit)
      .map((row) => this.withBodies(row));
  }

  /** Appends and folds the frames that are new, and returns them. */
  append(workspace: Workspace, parcels: readonly Parcel[], source: Fingerprint | null): StoredFrame[] {
    const head = this.ensureLog(workspace);
    const storedAt = this.clock.now();
    const appended: StoredFrame[] = [];
    let { position, chain, time } = head;
    for (const { frame, bodies } of parcels.map(storable)) {
      const { header } = frame;
      const entryChain = nextChain(chain, frame.id);
      const added = this.store
        .sql(
          `INSERT INTO frames VALUES (NULL, ?, ?, unhex(?), unhex(?), unhex(?), unhex(?), ?, unhex(?), ?, ?, ?, ?)
           ON CONFLICT (id) DO NOTHING`,
        )
        .run(
          ...[head.log, position + 1, frame.id, entryChain, frame.signer, source, storedAt],
          ...[header?.keyHash || null, header?.time, header?.agent, header?.session, frame.bytes],
        );
      if (added.changes === 0) continue;
      position = (position + 1) as Position;
      chain = entryChain;
      if (header) time = adoptTime(time, header.time + header.changes.length - 1, storedAt);
      const stored = { frame, bodies, log: head.log, seq: Number(added.lastInsertRowid), position, storedAt };
      bodies.forEach((body, index) => {
        if (body) storeBody(this.store, slotOf(stored.seq, index), body);
      });
      appended.push(stored);
    }
    if (appended.length > 0) {
      this.projector.fold(...appended);
      this.store
        .sql("UPDATE logs SET position = ?, chain = unhex(?), time = ? WHERE id = ?")
        .run(position, chain, time, head.log);
      this.onAppend(workspace);
      this.onFolded(appended);
    }
    return appended;
  }

  /** Stores a body, already checked against its hash, if a live version lacks it. A purged one is never live. */
  fill(stored: StoredFrame, index: number, body: Buffer): boolean {
    const slot = slotOf(stored.seq, index);
    if (!stopWanting(this.store, slot)) return false;
    this.projector.fill(stored, index, () => storeBody(this.store, slot, body));
    this.onFolded([stored]);
    return true;
  }

  /** Stops wanting the body of a memory's version, if it is missing. */
  noteExpired(stored: StoredFrame, index: number, expiresAt: number): boolean {
    const slot = slotOf(stored.seq, index);
    if (stored.frame.header?.changes[index]?.kind !== KIND.memory || !stopWanting(this.store, slot)) return false;
    this.projector.fill(stored, index, () => markExpired(this.store, slot, expiresAt));
    return true;
  }

  /** Sets the columns that frames are searched by. */
  setSearchColumns(seq: number, values: readonly unknown[]): void {
    this.store
      .sql("UPDATE frames SET (key_hash, time, agent, session) = (unhex(nullif(?, '')), ?, ?, ?) WHERE seq = ?")
      .run(values, seq);
  }

  private withBodies([seq, log, position, storedAt, bytes]: FrameValues): StoredFrame {
    const frame = decodeStored(bytes);
    const first = slotOf(seq, 0);
    const bodies: (Buffer | null)[] = new Array(frame.header?.changes.length ?? 0).fill(null);
    const query = "SELECT slot, bytes FROM bodies WHERE slot >= ? AND slot < ? ORDER BY slot";
    for (const [slot, body] of this.store.values<[number, Buffer]>(query).all(first, first + SLOTS_PER_FRAME)) {
      while (bodies.length < slot - first) bodies.push(null);
      bodies[slot - first] = body;
    }
    return { frame, bodies, log, seq, position, storedAt };
  }
}
