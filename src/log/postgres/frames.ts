import type { Random } from "../../clock.js";
import type { Fingerprint, FrameId, Position, RecordId, Workspace } from "../../names.js";
import { storable } from "../body.js";
import { type Parcel, parcelBytes } from "../frame.js";
import { EMPTY_CHAIN, nextChain, randomLogId } from "../ids.js";
import type { Cursor, Delivery } from "../port.js";
import type { Query } from "./database.js";
import { bytea, escapeName } from "./database.js";

export const CURSOR_COLUMNS = `encode(log_id, 'hex') AS "logId", position, encode(chain, 'hex') AS chain`;

export interface Arrival extends Parcel {
  source: Fingerprint | null;
  storedAt: number;
}

export interface PlacedFrame extends Arrival {
  log: number;
  position: Position;
}

export interface FilledBody extends Pick<PlacedFrame, "frame" | "log" | "position" | "storedAt"> {
  index: number;
  bytes: Buffer;
}

/** A live version of a memory. */
export interface ExpiryMark {
  log: number;
  record: RecordId;
  frame: FrameId;
  /** Null to want its body again. */
  expiresAt: number | null;
}

/** Decides which bodies are kept, wanted and retired. It is called in the transaction that holds the logs' locks. */
export interface PostgresProjector {
  isUnread(parcel: Parcel): boolean;
  /** Stores the changes and bodies of frames that were just appended. */
  fold(query: Query, frames: readonly PlacedFrame[]): Promise<void>;
  /** Stores bodies, already checked against their hashes, that live versions lack. */
  fill(query: Query, bodies: readonly FilledBody[]): Promise<void>;
  /** Erases the bodies of expired memories, and stops wanting them. */
  expire(query: Query, marks: readonly ExpiryMark[], nowMs: number): Promise<void>;
}

type Counter = Cursor & { log: number };

/** Creates the logs that are new, and locks them all in one order, so that no two transactions wait for each other. */
async function lockLogs(query: Query, random: Random, workspaces: Set<Workspace>): Promise<Map<string, Counter>> {
  const rows = await query<Counter & { workspace: string }>(
    `INSERT INTO logs (workspace, log_id, chain)
     SELECT workspace, log_id, $2 FROM json_to_recordset($1) AS t(workspace text, log_id bytea) ORDER BY workspace
     ON CONFLICT (workspace) DO UPDATE SET position = logs.position
     RETURNING id AS log, workspace, ${CURSOR_COLUMNS}`,
    JSON.stringify(
      [...workspaces].map((name) => ({ workspace: escapeName(name), log_id: bytea(randomLogId(random)) })),
    ),
    bytea(EMPTY_CHAIN),
  );
  return new Map(rows.map((row) => [row.workspace, row]));
}

/** Appends and folds the frames that are new, inside a transaction, and returns the arrivals that brought them. */
export async function appendFrames(
  query: Query,
  { projector, random }: { projector: PostgresProjector; random: Random },
  arrivals: readonly Arrival[],
): Promise<Set<Arrival>> {
  const counters = await lockLogs(query, random, new Set(arrivals.map(({ frame }) => frame.workspace)));
  // Read after the locks are held, so that it includes what another replica has just appended.
  const found = await query<{ id: FrameId }>(
    `SELECT t.id FROM json_array_elements_text($1) AS t(id),
     LATERAL (SELECT FROM frames WHERE id = decode(t.id, 'hex') LIMIT 1) held`,
    JSON.stringify(arrivals.map(({ frame }) => frame.id)),
  );
  const held = new Set(found.map(({ id }) => id));

  const added = new Set<Arrival>();
  const placed: PlacedFrame[] = [];
  const rows: object[] = [];
  for (const arrival of arrivals) {
    const { frame, source, storedAt } = arrival;
    if (held.has(frame.id)) continue;
    held.add(frame.id);
    const counter = counters.get(escapeName(frame.workspace)) as Counter;
    const { log } = counter;
    const position = ++counter.position as Position;
    counter.chain = nextChain(counter.chain, frame.id);
    added.add(arrival);
    const { bodies } = storable(arrival);
    placed.push({ frame, bodies, source, storedAt, log, position });
    rows.push({
      log,
      position,
      stored_at: storedAt,
      size: parcelBytes({ frame, bodies }),
      unread: projector.isUnread(arrival),
      id: bytea(frame.id),
      chain: bytea(counter.chain),
      signer: bytea(frame.signer),
      source: bytea(source),
      bytes: bytea(frame.bytes),
    });
  }
  if (rows.length === 0) return added;
  await query(
    `WITH added AS (
       INSERT INTO frames SELECT * FROM json_populate_recordset(NULL::frames, $1) RETURNING log, position, chain
     )
     UPDATE logs SET position = last.position, chain = last.chain
     FROM (SELECT DISTINCT ON (log) * FROM added ORDER BY log, position DESC) last WHERE logs.id = last.log`,
    JSON.stringify(rows),
  );
  await projector.fold(query, placed);
  return added;
}

/** A cursor moves only if it has not gone back since the receiver read it, as it does when the database is restored. */
export async function moveCursors(query: Query, deliveries: readonly Delivery[]): Promise<void> {
  const rows = deliveries.flatMap(({ workspace, from }) => {
    if (!from) return [];
    const { logId, position, chain } = from.cursor;
    const key = { peer: bytea(from.peer), workspace: escapeName(workspace), log_id: bytea(logId) };
    return { ...key, position, chain: bytea(chain), was: from.was ?? 0 };
  });
  if (rows.length === 0) return;
  await query(
    `INSERT INTO cursors AS c (peer, workspace, log_id, position, chain)
     SELECT DISTINCT ON (peer, workspace, log_id) peer, workspace, log_id, position, chain
     FROM json_to_recordset($1) AS t(peer bytea, workspace text, log_id bytea, position bigint, chain bytea, was bigint)
     WHERE was <= coalesce((SELECT position FROM cursors WHERE (peer, workspace, log_id) = (t.peer, t.workspace, t.log_id)), 0)
     ORDER BY peer, workspace, log_id, position DESC
     ON CONFLICT (peer, workspace, log_id) DO UPDATE SET used = excluded.used, position = greatest(c.position, excluded.position),
       chain = CASE WHEN excluded.position > c.position THEN excluded.chain ELSE c.chain END`,
    JSON.stringify(rows),
  );
}
