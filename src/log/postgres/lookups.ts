import type { Clock } from "../../clock.js";
import type { Chain, FrameId, Workspace } from "../../names.js";
import { decodeStored, type Parcel } from "../frame.js";
import type { BodyRef, LogEntry, LogHead } from "../port.js";
import { batchedLookup, batching } from "./batching.js";
import { type Database, unescapeName } from "./database.js";
import { CURSOR_COLUMNS } from "./frames.js";

/** Workspaces are escaped in these keys. */
export interface Lookups {
  head(key: { workspace: string }): Promise<LogHead[]>;
  allHeads(key: undefined): Promise<LogHead[]>;
  chain(key: { workspace: string; position: number }): Promise<Chain | undefined>;
  entries(key: { workspace: string; after: number; most: number }): Promise<LogEntry[]>;
  parcels(key: { workspace: string; ids: readonly FrameId[]; bytes: number }): Promise<Parcel[]>;
  held(key: { workspace: string; ids: readonly FrameId[] }): Promise<Set<FrameId>>;
  cursors(key: { peer: string; workspace: string }): Promise<LogHead[]>;
  missing(key: { workspace: string; most: number }): Promise<BodyRef[]>;
}

/** The bodies of the frame `f`, for `parcelOf`. */
export const BODY_COLUMNS = `LATERAL (SELECT array_agg(index) AS indexes, array_agg(body) AS bodies FROM changes c
  WHERE c.log = f.log AND c.position = f.position AND body IS NOT NULL) b`;

export interface ParcelRow {
  bytes: Buffer;
  indexes: number[] | null;
  bodies: Buffer[] | null;
}

export function parcelOf(row: ParcelRow): Parcel {
  const frame = decodeStored(row.bytes);
  const stored = new Map(row.indexes?.map((index, at) => [index, row.bodies?.[at]]));
  const length = (row.indexes ?? []).reduce(
    (most, index) => Math.max(most, index + 1),
    frame.header?.changes.length ?? 0,
  );
  return { frame, bodies: Array.from({ length }, (_, index) => stored.get(index) ?? null) };
}

export function withNames<Row extends { workspace: Workspace }>(rows: Row[]): Row[] {
  return rows.map((row) => ({ ...row, workspace: unescapeName(row.workspace) }));
}

const LOG = "(SELECT id FROM logs WHERE workspace = k.workspace)";

/** The reads that every exchange makes. */
export function lookupsIn(parts: { database: Database; clock: Clock }): Lookups {
  const heads = `SELECT workspace, ${CURSOR_COLUMNS} FROM logs`;
  return {
    head: batchedLookup(parts, "workspace text", `${heads} WHERE workspace = k.workspace`, withNames<LogHead>),
    allHeads: batching(parts.clock, async (callers: undefined[]) => {
      const all = withNames(await parts.database.query<LogHead>(`${heads} ORDER BY workspace`));
      return callers.map(() => all);
    }),
    chain: batchedLookup(
      parts,
      "workspace text, position bigint",
      `SELECT encode(chain, 'hex') AS chain FROM frames WHERE log = ${LOG} AND position = k.position`,
      (rows: { chain: Chain }[]) => rows[0]?.chain,
    ),
    entries: batchedLookup(
      parts,
      "workspace text, after bigint, most integer",
      `SELECT position, encode(id, 'hex') AS id, encode(signer, 'hex') AS signer, encode(source, 'hex') AS source
       FROM frames WHERE log = ${LOG} AND position > k.after ORDER BY position LIMIT k.most`,
      (rows: LogEntry[]) => rows,
    ),
    parcels: batchedLookup(
      parts,
      "workspace text, ids text[], bytes bigint",
      `SELECT f.bytes, b.* FROM (
         SELECT f.*, asked.place, sum(f.size) OVER (ORDER BY asked.place) - f.size AS before
         FROM unnest(k.ids) WITH ORDINALITY AS asked(id, place),
         LATERAL (SELECT log, position, size, bytes FROM frames WHERE id = decode(asked.id, 'hex') LIMIT 1) f
         WHERE f.log = ${LOG}
       ) f, ${BODY_COLUMNS} WHERE f.before < greatest(k.bytes, 1) ORDER BY f.place`,
      (rows: ParcelRow[]) => rows.map(parcelOf),
    ),
    held: batchedLookup(
      parts,
      "workspace text, ids text[]",
      `SELECT asked.id FROM unnest(k.ids) AS asked(id),
       LATERAL (SELECT log FROM frames WHERE id = decode(asked.id, 'hex') LIMIT 1) f WHERE f.log = ${LOG}`,
      (rows: { id: FrameId }[]) => new Set(rows.map(({ id }) => id)),
    ),
    cursors: batchedLookup(
      parts,
      "peer text, workspace text",
      `SELECT workspace, ${CURSOR_COLUMNS} FROM cursors
       WHERE peer = decode(k.peer, 'hex') AND workspace = k.workspace ORDER BY used DESC`,
      withNames<LogHead>,
    ),
    // A random few, so that bodies which no peer has do not hide the others.
    missing: batchedLookup(
      parts,
      "workspace text, most integer",
      `SELECT encode(frame, 'hex') AS frame, index FROM changes WHERE log = ${LOG} AND missing ORDER BY random() LIMIT k.most`,
      (rows: BodyRef[]) => rows,
    ),
  };
}
