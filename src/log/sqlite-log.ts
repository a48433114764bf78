import type { Cancel, Clock, Random } from "../clock.js";
import { LIMITS } from "../limits.js";
import {
  type Chain,
  type Fingerprint,
  type FrameId,
  isSystemLog,
  type LogId,
  type Position,
  type Workspace,
} from "../names.js";
import { recordEvent } from "../store/events.js";
import { lostVoter, markUnsettled, saveSetting } from "../store/settings.js";
import type { Store } from "../store/store.js";
import { isBodyOf } from "./body.js";
import { type Parcel, parcelBytes } from "./frame.js";
import { EMPTY_CHAIN, randomLogId } from "./ids.js";
import type { Body, BodyRef, Delivery, ExpiredBody, FrameLog, LogEntry, LogHead, PeerCursor } from "./port.js";
import { appendInSlices, costOfParcel } from "./slices.js";
import { type LogRow, SLOTS_PER_FRAME, type SqliteFrames } from "./sqlite-frames.js";

/** Makes this node read the peer's logs again from position 0. */
export function rewindCursors(store: Store, peer: Fingerprint): void {
  store.write(() => store.sql("UPDATE cursors SET position = 0, chain = ? WHERE peer = ?").run(EMPTY_CHAIN, peer));
}

/** Forgets that this node has read any peer's log at all. */
export function forgetCursors(store: Store): void {
  store.write(() => store.sql("DELETE FROM cursors").run());
}

/** The log port on a home's SQLite database. */
export class SqliteLog implements FrameLog {
  /** Called, inside the transaction that records it, when a peer shows that this node has lost part of its history. */
  onLoss: (seenBy: Fingerprint) => void = () => {};
  /** Called, inside the transaction, when a peer has delivered frames of the roster. */
  onRoster: () => void = () => {};
  private readonly listeners = new Set<(workspace: Workspace) => void>();
  private readonly grown = new Set<Workspace>();
  private stopPolling: Cancel = () => {};

  constructor(
    private readonly store: Store,
    private readonly frames: SqliteFrames,
    private readonly self: Fingerprint,
    private readonly clock: Clock,
    private readonly random: Random,
  ) {
    frames.onAppend = (workspace) => this.announce(workspace);
  }

  async heads(workspaces?: readonly Workspace[]): Promise<LogHead[]> {
    const rows = workspaces ? workspaces.flatMap((name) => this.frames.logOf(name) ?? []) : this.frames.logs();
    return rows
      .filter((row) => !row.local)
      .map(({ workspace, logId, position, chain }) => ({ workspace, logId, position, chain }));
  }

  async localWorkspaces(): Promise<Workspace[]> {
    const rows = this.store.sql<{ workspace: Workspace }>("SELECT workspace FROM logs WHERE local = 1").all();
    return rows.map((row) => row.workspace);
  }

  async chainAt(workspace: Workspace, position: Position): Promise<Chain | undefined> {
    if (position === 0) return EMPTY_CHAIN;
    return this.store
      .sql<{ chain: Chain }>("SELECT lower(hex(chain)) AS chain FROM frames WHERE log = ? AND position = ?")
      .get(this.shared(workspace)?.log, position)?.chain;
  }

  async entries(workspace: Workspace, after: Position, limit: number): Promise<LogEntry[]> {
    return this.store
      .values<[Position, FrameId, Fingerprint, Fingerprint | null]>(
        `SELECT position, lower(hex(id)), lower(hex(signer)), nullif(lower(hex(source)), '')
         FROM frames WHERE log = ? AND position > ? ORDER BY position LIMIT ?`,
      )
      .all(this.shared(workspace)?.log, after, limit)
      .map(([position, id, signer, source]) => ({ position, id, signer, source }));
  }

  async parcels(workspace: Workspace, ids: readonly FrameId[], maxBytes: number): Promise<Parcel[]> {
    return this.store.read(() => {
      const head = this.shared(workspace);
      const parcels: Parcel[] = [];
      let bytes = 0;
      for (const id of ids) {
        const stored = head && this.frames.byId(head.log, id);
        if (!stored) continue;
        parcels.push({ frame: stored.frame, bodies: stored.bodies });
        bytes += parcelBytes(stored);
        if (bytes >= maxBytes) break;
      }
      return parcels;
    });
  }

  async lacking(workspace: Workspace, ids: readonly FrameId[]): Promise<FrameId[]> {
    const query = `SELECT json_group_array(value) FROM json_each(?)
      WHERE NOT EXISTS (SELECT 1 FROM frames WHERE id = unhex(value) AND log = ?)`;
    return ids.length > 0 ? this.store.json(query, JSON.stringify(ids), this.shared(workspace)?.log) : [];
  }

  async append(delivery: Delivery): Promise<number> {
    const { workspace, parcels, from } = delivery;
    // A cursor that moves over frames already on disk can be lost safely: they are offered again.
    if (parcels.length === 0) return (await this.store.writeNote(() => this.take(delivery))) ?? 0;
    if (parcels.reduce((sum, parcel) => sum + costOfParcel(parcel), 0) <= LIMITS.lightCost)
      return this.store.writeGrouped(() => this.take(delivery));
    const take = (slice: Parcel[], isLast: boolean): number => this.take({ workspace, parcels: slice, from }, isLast);
    return appendInSlices({ store: this.store, clock: this.clock }, parcels, take);
  }

  async cursors(peer: Fingerprint, workspaces?: readonly Workspace[]): Promise<PeerCursor[]> {
    const select = "SELECT workspace, log_id AS logId, position, chain FROM cursors WHERE peer = ?";
    if (!workspaces) return this.store.sql<PeerCursor>(`${select} ORDER BY workspace, used DESC`).all(peer);
    const ofOne = this.store.sql<PeerCursor>(`${select} AND workspace = ? ORDER BY used DESC`);
    return workspaces.flatMap((workspace) => ofOne.all(peer, workspace));
  }

  async renewLogId(workspace: Workspace, replaced: LogId): Promise<boolean> {
    const renew = this.store.sql("UPDATE logs SET log_id = unhex(?) WHERE workspace = ? AND log_id = unhex(?)");
    const renewed = await this.store.writeAsync(
      () => renew.run(randomLogId(this.random), workspace, replaced).changes > 0,
    );
    if (renewed) this.announce(workspace);
    return renewed;
  }

  async noteHistoryChanged(change: { workspace: Workspace; node: Fingerprint; seenBy: Fingerprint }): Promise<void> {
    const at = this.clock.now();
    await this.store.writeAsync(() => {
      recordEvent(this.store, { type: "history_changed", at, detail: change });
      if (change.node !== this.self) return;
      markUnsettled(this.store, at);
      saveSetting(this.store, "voter", lostVoter(at));
      this.onLoss(change.seenBy);
    });
  }

  async missingBodies(workspace: Workspace, limit: number): Promise<BodyRef[]> {
    const log = this.shared(workspace)?.log;
    const counted = this.store
      .sql<{ count: number }>("SELECT count(*) AS count FROM missing_bodies WHERE log = ?")
      .get(log);
    if (!counted?.count) return [];
    // A random page, so that bodies which no peer has do not hide the others.
    const page = this.random(4).readUInt32BE() % Math.ceil(counted.count / limit);
    return this.store
      .sql<BodyRef>(
        `SELECT lower(hex(f.id)) AS frame, m.slot % ${SLOTS_PER_FRAME} AS "index"
         FROM missing_bodies m JOIN frames f ON f.seq = m.slot / ${SLOTS_PER_FRAME}
         WHERE m.log = ? ORDER BY m.slot LIMIT ? OFFSET ?`,
      )
      .all(log, limit, page * limit);
  }

  async fillBodies(workspace: Workspace, bodies: readonly Body[]): Promise<number> {
    return this.store.writeGrouped(() => {
      const head = this.shared(workspace);
      return bodies.filter(({ frame, index, bytes }) => {
        const stored = head && this.frames.byId(head.log, frame);
        return stored && isBodyOf(stored.frame.header?.changes[index], bytes) && this.frames.fill(stored, index, bytes);
      }).length;
    });
  }

  async expiredAmong(workspace: Workspace, refs: readonly BodyRef[]): Promise<ExpiredBody[]> {
    const query = `SELECT expires_at AS expiresAt FROM frames f JOIN expired_bodies e ON e.slot = f.seq * ${SLOTS_PER_FRAME} + ?
      WHERE f.id = unhex(?) AND f.log = ?`;
    return refs.flatMap(({ frame, index }) => {
      const row = this.store.sql<{ expiresAt: number }>(query).get(index, frame, this.shared(workspace)?.log);
      return row ? { frame, index, ...row } : [];
    });
  }

  async noteExpired(workspace: Workspace, bodies: readonly ExpiredBody[]): Promise<number> {
    return this.store.writeGrouped(() => {
      const head = this.shared(workspace);
      return bodies.filter(({ frame, index, expiresAt }) => {
        const stored = head && expiresAt <= this.clock.now() && this.frames.byId(head.log, frame);
        return stored && this.frames.noteExpired(stored, index, expiresAt);
      }).length;
    });
  }

  watch(listener: (workspace: Workspace) => void): () => void {
    if (this.listeners.size === 0) this.pollOtherProcesses();
    this.listeners.add(listener);
    return () => {
      this.listeners.delete(listener);
      if (this.listeners.size === 0) this.stopPolling();
    };
  }

  private take({ workspace, parcels, from }: Delivery, movesCursor = true): number {
    if (this.frames.logOf(workspace)?.local) return 0;
    if (movesCursor && from && (from.was ?? 0) <= this.cursorPosition(from.peer, workspace, from.cursor.logId)) {
      this.store
        .sql(
          `INSERT INTO cursors VALUES (@peer, @workspace, @logId, @position, @chain,
             (SELECT coalesce(max(used), 0) + 1 FROM cursors WHERE peer = @peer AND workspace = @workspace))
           ON CONFLICT DO UPDATE SET used = excluded.used, position = max(position, excluded.position),
             chain = iif(excluded.position > position, excluded.chain, chain)`,
        )
        .run({ peer: from.peer, workspace, ...from.cursor });
    }
    const stored = parcels.length > 0 ? this.frames.append(workspace, parcels, from?.peer ?? null).length : 0;
    if (stored > 0 && isSystemLog(workspace)) this.onRoster();
    return stored;
  }

  private cursorPosition(peer: Fingerprint, workspace: Workspace, logId: LogId): number {
    const query = "SELECT position FROM cursors WHERE peer = ? AND workspace = ? AND log_id = ?";
    return this.store.sql<{ position: number }>(query).get(peer, workspace, logId)?.position ?? 0;
  }

  private shared(workspace: Workspace): LogRow | undefined {
    const row = this.frames.logOf(workspace);
    return row?.local ? undefined : row;
  }

  private announce(workspace: Workspace): void {
    if (this.listeners.size === 0 || this.grown.has(workspace)) return;
    this.grown.add(workspace);
    // Transactions are synchronous, so a microtask runs after the commit.
    queueMicrotask(() => {
      this.grown.delete(workspace);
      for (const listener of [...this.listeners]) listener(workspace);
    });
  }

  private pollOtherProcesses(): void {
    const marks = (): Map<Workspace, string> =>
      new Map(this.frames.logs().map((row) => [row.workspace, `${row.logId}/${row.position}/${row.local}`]));
    let version = this.store.dataVersion();
    let seen = marks();
    const look = (): void => {
      const latest = this.store.dataVersion();
      if (latest === version) return;
      version = latest;
      const before = seen;
      seen = marks();
      for (const [workspace, mark] of seen) if (before.get(workspace) !== mark) this.announce(workspace);
    };
    const schedule = (): void => {
      this.stopPolling = this.clock.after(LIMITS.changePollMs, poll, { background: true });
    };
    const poll = (): void => {
      if (!this.store.db.open) return;
      schedule();
      try {
        look();
      } catch {
        // A lost hint costs only time, and the next call that needs the database reports the fault.
      }
    };
    schedule();
  }
}
