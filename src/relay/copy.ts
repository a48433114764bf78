import { existsSync } from "node:fs";
import type { Uses } from "../call/parts.js";
import { FleetmemError } from "../errors.js";
import { requireSoundLog } from "../features/maintenance/audit/check-log.js";
import { type ReadSnapshot, withReadSnapshot } from "../features/maintenance/audit/read-snapshot.js";
import { foldUnread } from "../features/maintenance/rebuild.js";
import { LIMITS } from "../limits.js";
import { parcelBytes } from "../log/frame.js";
import { EMPTY_CHAIN } from "../log/ids.js";
import type { Query } from "../log/postgres/database.js";
import { bytea, Database, escapeName } from "../log/postgres/database.js";
import { recordEvent } from "../log/postgres/events.js";
import { type Arrival, appendFrames, type ExpiryMark } from "../log/postgres/frames.js";
import { migrate } from "../log/postgres/migrate.js";
import { type LogRow, SLOTS_PER_FRAME } from "../log/sqlite-frames.js";
import { type Fingerprint, isSystemLog, type Workspace } from "../names.js";
import { openNode } from "../node.js";
import { recentEvents } from "../store/events.js";
import { locateHome } from "../store/home.js";
import { setting } from "../store/settings.js";
import type { Store } from "../store/store.js";
import { relayProjector } from "./projector.js";
import { claim, RELAY_SETTINGS, saveSettings } from "./settings.js";

export interface Copied {
  store: string;
  fingerprint: string;
  workspaces: string[];
  frames: number;
  /** Local workspaces, which never leave their node. */
  leftBehind: string[];
  warnings: string[];
}

/** Otherwise the relay would take these bodies for missing, and fetch them from the edges that keep them. */
async function copyExpired(query: Query, store: Store, head: LogRow, nowMs: number): Promise<void> {
  const marks = store
    .sql<Omit<ExpiryMark, "log">>(
      `SELECT lower(hex(r.id)) AS record, lower(hex(f.id)) AS frame, e.expires_at AS expiresAt
       FROM records r JOIN versions v USING (ref) JOIN expired_bodies e USING (slot)
       JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME} WHERE r.log = ?`,
    )
    .all(head.log);
  const [{ log } = { log: 0 }] = await query<{ log: number }>(
    "SELECT id AS log FROM logs WHERE workspace = $1",
    escapeName(head.workspace),
  );
  while (marks.length > 0) {
    const page = marks.splice(0, LIMITS.relayPageRows).map((mark) => ({ ...mark, log }));
    await relayProjector.expire(query, page, nowMs);
  }
}

/** With the same log id, positions and chain, so that every edge's cursor holds. */
async function copyLog(
  query: Query,
  { store, frames }: ReadSnapshot,
  { random, clock }: Uses<"clock" | "random">,
  head: LogRow,
): Promise<void> {
  const workspace = escapeName(head.workspace);
  const create = "INSERT INTO logs (workspace, log_id, chain) VALUES ($1, $2, $3)";
  await query(create, workspace, bytea(head.logId), bytea(EMPTY_CHAIN));
  const sourceOf = store.sql<{ source: Fingerprint | null }>(
    "SELECT nullif(lower(hex(source)), '') AS source FROM frames WHERE seq = ?",
  );
  let page: Arrival[] = [];
  let bytes = 0;
  for (let position = 0; position < head.position; position++) {
    for (const stored of frames.after(head.log, position, 1)) {
      page.push({ ...stored, source: sourceOf.get(stored.seq)?.source ?? null });
      bytes += parcelBytes(stored);
    }
    if (page.length < LIMITS.relayPageRows && bytes < LIMITS.batchBytes && position + 1 < head.position) continue;
    await appendFrames(query, { projector: relayProjector, random }, page);
    [page, bytes] = [[], 0];
  }
  await copyExpired(query, store, head, clock.now());
  const same = await query("SELECT FROM logs WHERE workspace = $1 AND chain = $2", workspace, bytea(head.chain));
  if (same.length > 0) return;
  const message = `The frames of "${head.workspace}" do not lead to its head. Nothing was copied.`;
  throw new FleetmemError("verify_failed", message, "Run `fleetmem verify`.");
}

/** What the hub knows of its peers, and has promised them. Hex columns become bytea. */
async function copyPeers(query: Query, { store }: ReadSnapshot): Promise<void> {
  const selects = {
    cursors: `SELECT '\\x' || peer AS peer, workspace, '\\x' || log_id AS log_id, position, '\\x' || chain AS chain,
      used - (SELECT max(used) FROM cursors) AS used FROM cursors`,
    progress: `SELECT '\\x' || peer AS peer, workspace, '\\x' || log_id AS log_id, position, 0 AS noted_at FROM progress`,
    visitors: `SELECT '\\x' || peer AS peer, last_seen_at, software FROM visitors LEFT JOIN visitor_software USING (peer)`,
    invites: "SELECT * FROM invites",
    votes: "SELECT * FROM votes WHERE workspace NOT IN (SELECT workspace FROM logs WHERE local = 1)",
  };
  for (const [table, select] of Object.entries(selects)) {
    const rows = store
      .sql<{ workspace?: Workspace; access?: string; software?: string | null }>(select)
      .all()
      .map((row) => ({
        ...row,
        workspace: row.workspace && escapeName(row.workspace),
        software: JSON.parse(row.software ?? "null"),
        access: JSON.parse(row.access ?? "0"),
      }));
    await query(`INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1)`, JSON.stringify(rows));
  }
}

async function copyAll(
  query: Query,
  parts: Uses<"clock" | "key" | "random" | "store">,
  snapshot: ReadSnapshot,
  label: string,
): Promise<Copied> {
  const { key, clock } = parts;
  await query("BEGIN");
  if (!(await claim(query, key.fingerprint))) {
    const hint = "Copy into a new database. Nothing was changed.";
    throw new FleetmemError("invalid_input", `${label} already holds a hub.`, hint);
  }
  const logs = snapshot.frames.logs();
  const shared = logs.filter(({ local }) => !local);
  for (const head of shared) await copyLog(query, snapshot, parts, head);
  await copyPeers(query, snapshot);
  await saveSettings(query, Object.fromEntries(RELAY_SETTINGS.map((name) => [name, setting(snapshot.store, name)])));
  const frames = shared.reduce((sum, { position }) => sum + position, 0);
  for (const event of recentEvents(snapshot.store, LIMITS.eventsKept).reverse()) await recordEvent(query, event);
  await recordEvent(query, { type: "store_copied", at: clock.now(), detail: { frames } });
  // The purged bodies were never here.
  await query("DELETE FROM pending_purges");
  await query("COMMIT");

  const namesOf = (rows: LogRow[]): string[] =>
    rows.map(({ workspace }) => workspace).filter((name) => !isSystemLog(name));
  const isInUse = setting(parts.store, "lease") !== null;
  return {
    store: label,
    fingerprint: key.fingerprint,
    workspaces: namesOf(shared),
    frames,
    leftBehind: namesOf(logs.filter(({ local }) => local)),
    warnings: isInUse
      ? ["A process may still be serving this home. Stop it: what it writes from now on is not in the copy."]
      : [],
  };
}

/** Copies a SQLite hub, as it is at one moment, into an empty database: all of it or nothing. The home is not changed. */
export async function copyHub({ home: given, store }: { home: string | undefined; store: string }): Promise<Copied> {
  const home = locateHome(given);
  const database = new Database(store);
  if (!existsSync(home.databaseFile)) {
    throw new FleetmemError("not_found", `There is no hub in ${home.dir}.`, "Name the hub's folder with --home.");
  }
  const node = openNode({ home: home.dir });
  try {
    const { parts } = node;
    if (parts.links.all().length > 0) {
      throw new FleetmemError(
        "invalid_input",
        "This node dials others, and a hub on PostgreSQL dials nobody.",
        "Have them dial it (`fleetmem link add` there), then `fleetmem link remove` them here.",
      );
    }
    await foldUnread(parts);
    await requireSoundLog(parts, "nothing was copied");
    await migrate(database);
    const copy = (query: Query): Promise<Copied> =>
      withReadSnapshot(parts, (snapshot) => copyAll(query, parts, snapshot, database.label));
    return await database.session(copy, { isPatient: true });
  } finally {
    await Promise.all([node.close(), database.close()]);
  }
}
