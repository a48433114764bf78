import type { Clock, Random } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { Chain, Fingerprint, FrameId, LogId, Position, Workspace } from "../../names.js";
import { isBodyOf } from "../body.js";
import { decodeStored, type Parcel } from "../frame.js";
import { KIND } from "../header.js";
import { EMPTY_CHAIN, randomLogId } from "../ids.js";
import type { Body, BodyRef, Delivery, ExpiredBody, FrameLog, LogEntry, LogHead, PeerCursor } from "../port.js";
import { batching } from "./batching.js";
import type { Query } from "./database.js";
import { bytea, type Database, escapeName } from "./database.js";
import { recordEvent } from "./events.js";
import {
  appendFrames,
  CURSOR_COLUMNS,
  type ExpiryMark,
  type FilledBody,
  moveCursors,
  type PostgresProjector,
} from "./frames.js";
import { type Lookups, lookupsIn, withNames } from "./lookups.js";
import { Notifications } from "./notifications.js";

export interface PostgresLogParts {
  database: Database;
  projector: PostgresProjector;
  clock: Clock;
  random: Random;
  /** Called, inside the transaction, with frames that were folded or got a body. It may append to their logs. */
  onFolded?(query: Query, frames: readonly Pick<Parcel, "frame">[]): Promise<void>;
  onHistoryChanged?(change: { node: Fingerprint; seenBy: Fingerprint }): Promise<void>;
}

/** The changes `c` that the list `k` names by frame and index, in the workspace $1. */
const NAMED = `json_to_recordset($2) AS k(frame text, index integer, "expiresAt" bigint), LATERAL (
  SELECT c.* FROM frames f JOIN changes c USING (log, position) WHERE f.id = decode(k.frame, 'hex') AND c.index = k.index
  AND f.log = (SELECT id FROM logs WHERE workspace = $1) OFFSET 0) c`;

/** The log port on PostgreSQL. It keeps nothing between calls, so any number of processes can share a database. */
export class PostgresLog implements FrameLog {
  private readonly lookups: Lookups;
  private readonly notifications: Notifications;
  private readonly store: (delivery: Delivery) => Promise<number | Promise<number>>;
  private readonly acknowledge: (delivery: Delivery) => Promise<number>;

  constructor(private readonly parts: PostgresLogParts) {
    const { database, clock, random } = parts;
    this.lookups = lookupsIn(parts);
    this.notifications = new Notifications(database, clock, random);
    // Deliveries that arrive together share a commit. If it fails, each is tried alone, and only the culprit fails.
    const alone = async (delivery: Delivery): Promise<number> => (await this.commit([delivery]))[0] as number;
    this.store = batching<Delivery, number | Promise<number>>(
      clock,
      (group) => this.commit(group).catch((error) => (group.length > 1 ? group.map(alone) : Promise.reject(error))),
      LIMITS.appendsAtOnce,
    );
    this.acknowledge = batching(clock, async (group: Delivery[]) => {
      await moveCursors(database.query, group);
      return group.map(() => 0);
    });
  }

  async heads(workspaces?: readonly Workspace[]): Promise<LogHead[]> {
    if (!workspaces) return [...(await this.lookups.allHeads(undefined))];
    return (await Promise.all(workspaces.map((name) => this.lookups.head({ workspace: escapeName(name) })))).flat();
  }

  async localWorkspaces(): Promise<Workspace[]> {
    return [];
  }

  async chainAt(workspace: Workspace, position: Position): Promise<Chain | undefined> {
    return position === 0 ? EMPTY_CHAIN : this.lookups.chain({ workspace: escapeName(workspace), position });
  }

  entries(workspace: Workspace, after: Position, limit: number): Promise<LogEntry[]> {
    return this.lookups.entries({ workspace: escapeName(workspace), after, most: limit });
  }

  parcels(workspace: Workspace, ids: readonly FrameId[], maxBytes: number): Promise<Parcel[]> {
    const bytes = Math.min(maxBytes, Number.MAX_SAFE_INTEGER);
    return this.lookups.parcels({ workspace: escapeName(workspace), ids, bytes });
  }

  async lacking(workspace: Workspace, ids: readonly FrameId[]): Promise<FrameId[]> {
    const held = await this.lookups.held({ workspace: escapeName(workspace), ids });
    return ids.filter((id) => !held.has(id));
  }

  async append(delivery: Delivery): Promise<number> {
    return delivery.parcels.length > 0 ? this.store(delivery) : this.acknowledge(delivery);
  }

  async cursors(peer: Fingerprint, workspaces?: readonly Workspace[]): Promise<PeerCursor[]> {
    if (workspaces) {
      const each = workspaces.map((name) => this.lookups.cursors({ peer, workspace: escapeName(name) }));
      return (await Promise.all(each)).flat();
    }
    const all = `SELECT workspace, ${CURSOR_COLUMNS} FROM cursors WHERE peer = $1 ORDER BY workspace, used DESC`;
    return withNames(await this.parts.database.query<PeerCursor>(all, bytea(peer)));
  }

  async renewLogId(workspace: Workspace, replaced: LogId): Promise<boolean> {
    const renewed = await this.parts.database.query(
      "UPDATE logs SET log_id = $1 WHERE workspace = $2 AND log_id = $3 RETURNING id",
      ...[bytea(randomLogId(this.parts.random)), escapeName(workspace), bytea(replaced)],
    );
    if (renewed.length > 0) this.notifications.announce(workspace);
    return renewed.length > 0;
  }

  async noteHistoryChanged(detail: { workspace: Workspace; node: Fingerprint; seenBy: Fingerprint }): Promise<void> {
    await recordEvent(this.parts.database.query, { type: "history_changed", at: this.parts.clock.now(), detail });
    await this.parts.onHistoryChanged?.(detail);
  }

  missingBodies(workspace: Workspace, limit: number): Promise<BodyRef[]> {
    return this.lookups.missing({ workspace: escapeName(workspace), most: limit });
  }

  async fillBodies(workspace: Workspace, bodies: readonly Body[]): Promise<number> {
    const { database, projector, clock, onFolded } = this.parts;
    const filled = await database.transaction(async (query) => {
      const [locked] = await query<{ id: number }>(
        "SELECT id FROM logs WHERE workspace = $1 FOR UPDATE",
        escapeName(workspace),
      );
      const wanted = new Map<string, FilledBody>();
      for (const { frame: id, index, bytes } of locked ? bodies : []) {
        const [row] = await query<{ log: number; position: Position; bytes: Buffer }>(
          `SELECT log, position, bytes FROM frames JOIN changes USING (log, position)
           WHERE id = $1 AND log = $2 AND index = $3 AND missing`,
          ...[bytea(id), locked?.id, index],
        );
        const frame = row && decodeStored(row.bytes);
        if (!frame || !isBodyOf(frame.header?.changes[index], bytes)) continue;
        if (wanted.has(`${id}/${index}`)) continue;
        await query("UPDATE frames SET size = size + $2 WHERE id = $1", bytea(id), bytes.length);
        wanted.set(`${id}/${index}`, { ...row, frame, index, bytes, storedAt: clock.now() });
      }
      if (wanted.size > 0) await projector.fill(query, [...wanted.values()]);
      await onFolded?.(query, [...wanted.values()]);
      return wanted.size;
    });
    if (filled > 0) this.notifications.announce(workspace);
    return filled;
  }

  expiredAmong(workspace: Workspace, refs: readonly BodyRef[]): Promise<ExpiredBody[]> {
    return this.parts.database.query<ExpiredBody>(
      `SELECT k.frame, k.index, expired_at AS "expiresAt" FROM ${NAMED} WHERE expired_at IS NOT NULL`,
      ...[escapeName(workspace), JSON.stringify(refs)],
    );
  }

  noteExpired(workspace: Workspace, bodies: readonly ExpiredBody[]): Promise<number> {
    const { database, projector, clock } = this.parts;
    return database.transaction(async (query) => {
      await query("SELECT FROM logs WHERE workspace = $1 FOR UPDATE", escapeName(workspace));
      const marks = await query<ExpiryMark>(
        `SELECT DISTINCT ON (k.frame, k.index) log, encode(record, 'hex') AS record, k.frame, k."expiresAt" FROM ${NAMED}
         WHERE missing AND kind = ${KIND.memory} AND k."expiresAt" <= $3`,
        ...[escapeName(workspace), JSON.stringify(bodies), clock.now()],
      );
      await projector.expire(query, marks, clock.now());
      return marks.length;
    });
  }

  watch(listener: (workspace: Workspace) => void): () => void {
    return this.notifications.watch(listener);
  }

  close(): Promise<void> {
    return this.notifications.close();
  }

  private async commit(group: readonly Delivery[]): Promise<number[]> {
    const storedAt = this.parts.clock.now();
    const arrivals = group.map(({ parcels, from }) =>
      parcels.map(({ frame, bodies }) => ({ frame, bodies, source: from?.peer ?? null, storedAt })),
    );
    const added = await this.parts.database.transaction(async (query) => {
      const appended = await appendFrames(query, this.parts, arrivals.flat());
      await this.parts.onFolded?.(query, [...appended]);
      await moveCursors(query, group);
      return appended;
    });
    for (const workspace of new Set([...added].map(({ frame }) => frame.workspace))) {
      this.notifications.announce(workspace);
    }
    return arrivals.map((own) => own.filter((arrival) => added.has(arrival)).length);
  }
}
