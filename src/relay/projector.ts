import { MEMORY } from "../features/memory/kinds.js";
import { windowStart } from "../log/body-tables.js";
import type { Frame, Parcel } from "../log/frame.js";
import { ACTION, type Change } from "../log/header.js";
import type { Query } from "../log/postgres/database.js";
import { bytea, escapeName, unescapeName } from "../log/postgres/database.js";
import type { ExpiryMark, FilledBody, PlacedFrame, PostgresProjector } from "../log/postgres/frames.js";
import { isSystemLog } from "../names.js";
import { readContent } from "../records/content.js";
import { allKinds, foldableChanges } from "../records/kinds.js";
import { isUnread } from "../records/projector.js";
import { readSettings } from "./settings.js";
import { type HeldVersion, type RecordKey, type Share, settle, shareOf } from "./settling.js";

/** One record that a transaction changes. */
interface Touched extends RecordKey {
  log: number;
  nowMs: number;
  stored: HeldVersion[];
  added: HeldVersion[];
  /** The bodies that have just come, by version. */
  bodies: Map<string, Buffer>;
  /** The expiries for which bodies go, by version. Null where one is wanted again. */
  expiries: Map<string, number | null>;
}

/** Undefined for a frame that is stored and forwarded, but not folded. */
function recordChanges({ workspace, header }: Frame): readonly Change[] | undefined {
  return isSystemLog(workspace) ? undefined : foldableChanges(header);
}

function touch(
  all: Map<string, Touched>,
  { log, storedAt }: Pick<PlacedFrame, "log" | "storedAt">,
  { record, kind }: RecordKey,
): Touched {
  const name = `${log}/${record}/${kind}`;
  const touched = all.get(name) ?? {
    log,
    record,
    kind,
    nowMs: 0,
    stored: [],
    added: [],
    bodies: new Map(),
    expiries: new Map(),
  };
  touched.nowMs = storedAt;
  all.set(name, touched);
  return touched;
}

/**
 * Reads the versions that can still matter: those that stand, those that are final, those that supersede a newcomer,
 * and for a purge all that have a body. Leaving out the rest keeps a long history from slowing writes.
 */
async function load(query: Query, records: readonly Touched[]): Promise<void> {
  const keys = records.map(({ log, record, kind, added }, n) => {
    const purging = added.some(({ action }) => action === ACTION.purge);
    return { n, log, record: bytea(record), kind, ids: added.map(({ id }) => id), purging };
  });
  const appendable = allKinds().flatMap(({ number, isAppendable }) => (isAppendable ? number : []));
  const rows = await query<HeldVersion & { n: number; body: Buffer | null }>(
    `SELECT k.n, c.* FROM json_to_recordset($1) AS k(n integer, log bigint, record bytea, kind smallint, ids text[], purging boolean),
     LATERAL (SELECT * FROM changes WHERE record = k.record OFFSET 0) v,
     LATERAL (
       SELECT encode(frame, 'hex') AS id, position, index, action, parents, time, owner, superseded, missing,
         retired_at AS "retiredAt", expires_at AS "expiresAt", expired_at AS "expiredAt", body IS NOT NULL AS "hasBody",
         CASE WHEN action = ${ACTION.put} AND NOT superseded THEN body END AS body
     ) c
     WHERE v.log = k.log AND v.kind = k.kind AND (
       NOT v.superseded OR v.action = ${ACTION.purge} OR (v.action = ${ACTION.forget} AND v.kind NOT IN (${appendable}))
       OR v.parents && k.ids OR (k.purging AND v.body IS NOT NULL))`,
    JSON.stringify(keys),
  );
  for (const { n, body, ...version } of rows) {
    const { stored, kind } = records[n] as Touched;
    stored.push({
      ...version,
      owner: unescapeName(version.owner),
      content: body ? readContent(kind, body) : undefined,
    });
  }
}

function isSame(a: HeldVersion, b: HeldVersion): boolean {
  return (["hasBody", "superseded", "missing", "retiredAt", "expiresAt", "expiredAt"] as const).every(
    (field) => a[field] === b[field],
  );
}

const SAVE = `
  WITH added AS (INSERT INTO changes SELECT * FROM json_populate_recordset(NULL::changes, $1)),
  changed AS (
    UPDATE changes c SET superseded = t.superseded, missing = t.missing, retired_at = t.retired_at, expires_at = t.expires_at,
      expired_at = t.expired_at, body = CASE WHEN t.keeps THEN coalesce(t.body, c.body) END
    FROM json_to_recordset($2) AS t(log bigint, position bigint, index integer, superseded boolean, missing boolean,
      retired_at bigint, expires_at bigint, expired_at bigint, keeps boolean, body bytea)
    WHERE (c.log, c.position, c.index) = (t.log, t.position, t.index)
  ),
  purged AS (INSERT INTO pending_purges (log) SELECT unnest($4::bigint[]))
  UPDATE logs SET memories = logs.memories + t.memories, conflicts = logs.conflicts + t.conflicts, sum = logs.sum + t.sum
  FROM json_to_recordset($3) AS t(log bigint, memories bigint, conflicts bigint, sum numeric) WHERE logs.id = t.log`;

/** Settles each record, and writes what differs. `inserts` starts with the bodies that belong to no record. */
async function refold(query: Query, records: readonly Touched[], inserts: object[]): Promise<void> {
  if (records.length > 0) await load(query, records);
  // A record's first put retires nothing, and most records have no other.
  const mayRetire = records.some(({ stored, added }) => stored.length + added.length > 1);
  const note = mayRetire ? (await readSettings(query)).clock : null;
  const updates: object[] = [];
  const purges: number[] = [];
  const tallies = new Map<number, Share>();
  for (const touched of records) {
    const { log, record, kind, stored, added, bodies, expiries } = touched;
    const withBodies = [...stored, ...added].map((version) => {
      const body = bodies.get(version.id);
      const expiredAt = expiries.get(version.id);
      if (expiredAt === null) return { ...version, expiredAt };
      if (expiredAt !== undefined) return { ...version, expiredAt, hasBody: false, content: undefined };
      return body ? { ...version, hasBody: true, content: readContent(kind, body) } : version;
    });
    const times = withBodies.map(({ time }) => time);
    const settled = settle(touched, withBodies, windowStart(note, touched.nowMs, times));
    for (const [at, version] of settled.entries()) {
      const { id, position, index, action, time, parents, superseded, missing, hasBody } = version;
      const row = {
        log,
        position,
        index,
        superseded,
        missing,
        retired_at: version.retiredAt,
        expires_at: version.expiresAt,
        expired_at: version.expiredAt,
        body: hasBody ? bytea(bodies.get(id)) : null,
      };
      const before = stored[at];
      const owner = escapeName(version.owner);
      if (!before)
        inserts.push(
          Object.assign(row, { kind, action, time, parents, owner, record: bytea(record), frame: bytea(id) }),
        );
      else if (!isSame(before, version)) updates.push({ ...row, keeps: hasBody });
    }
    if (added.some(({ action }) => action === ACTION.purge)) purges.push(log);

    const [was, is] = [shareOf(touched, stored), shareOf(touched, settled)];
    const { memories = 0, conflicts = 0, sum = 0n } = tallies.get(log) ?? {};
    tallies.set(log, {
      memories: memories + is.memories - was.memories,
      conflicts: conflicts + is.conflicts - was.conflicts,
      sum: sum + is.sum - was.sum,
    });
  }
  const sums = [...tallies].map(([log, tally]) => ({ log, ...tally, sum: String(tally.sum) }));
  await query(SAVE, JSON.stringify(inserts), JSON.stringify(updates), JSON.stringify(sums), purges);
}

/** A relay folds only to know which bodies to keep, and each workspace's digest. It has no views to read from. */
export const relayProjector: PostgresProjector = {
  isUnread: (parcel: Parcel): boolean => !isSystemLog(parcel.frame.workspace) && isUnread(parcel),

  fold(query: Query, frames: readonly PlacedFrame[]): Promise<void> {
    const records = new Map<string, Touched>();
    const unfolded: object[] = [];
    for (const placed of frames) {
      const { frame, bodies, log, position } = placed;
      const changes = recordChanges(frame);
      for (const [index, body] of changes ? [] : bodies.entries()) {
        if (body) unfolded.push({ log, position, index, body: bytea(body) });
      }
      for (const [index, change] of changes?.entries() ?? []) {
        const touched = touch(records, placed, change);
        const { action, parents, owner } = change;
        const body = bodies[index];
        if (body) touched.bodies.set(frame.id, body);
        touched.added.push({
          id: frame.id,
          position,
          index,
          action,
          parents,
          owner,
          time: (frame.header?.time ?? 0) + index,
          hasBody: false,
          content: undefined,
          superseded: false,
          missing: false,
          retiredAt: null,
          expiresAt: null,
          expiredAt: null,
        });
      }
    }
    return refold(query, [...records.values()], unfolded);
  },

  fill(query: Query, bodies: readonly FilledBody[]): Promise<void> {
    const records = new Map<string, Touched>();
    for (const filled of bodies) {
      const change = filled.frame.header?.changes[filled.index] as Change;
      touch(records, filled, change).bodies.set(filled.frame.id, filled.bytes);
    }
    return refold(query, [...records.values()], []);
  },

  expire(query: Query, marks: readonly ExpiryMark[], nowMs: number): Promise<void> {
    const records = new Map<string, Touched>();
    for (const { log, record, frame, expiresAt } of marks) {
      touch(records, { log, storedAt: nowMs }, { record, kind: MEMORY }).expiries.set(frame, expiresAt);
    }
    return refold(query, [...records.values()], []);
  },
};
