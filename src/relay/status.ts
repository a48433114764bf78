import { type EdgeReport, edgeReportsOf } from "../features/fleet/link-report.js";
import type { Governance } from "../features/workspaces/governance.js";
import type { Query } from "../log/postgres/database.js";
import { bytea } from "../log/postgres/database.js";
import { recentEvents } from "../log/postgres/events.js";
import { withNames } from "../log/postgres/lookups.js";
import { type Fingerprint, isSystemLog, type Workspace } from "../names.js";
import { digestOfSum } from "../records/digest.js";
import type { Roster } from "../roster/roster.js";
import { presentVisitors } from "../sync/peers/edge-lag.js";
import { EVENTS_SHOWN, type Status, statusOf } from "../workflows/status/operations.js";
import { visitorsIn } from "./edge-activity.js";
import { governanceIn } from "./governance.js";
import type { RelayParts } from "./parts.js";
import { readSettings } from "./settings.js";

interface LogRow {
  log: number;
  workspace: Workspace;
  memories: number;
  conflicts: number;
  sum: string;
}

export interface Backlog {
  /** In all logs. */
  frames: number;
  unread: number;
  unavailable: number;
  purges: number;
}

export async function backlogOf(query: Query): Promise<Backlog> {
  const [backlog] = await query<Backlog>(
    `SELECT (SELECT coalesce(sum(position), 0)::bigint FROM logs) AS frames, (SELECT count(*) FROM frames WHERE unread) AS unread,
       (SELECT count(*) FROM changes WHERE missing) AS unavailable, (SELECT count(*) FROM pending_purges) AS purges`,
  );
  return backlog as Backlog;
}

async function reportEdges(
  query: Query,
  roster: Roster,
  logs: readonly LogRow[],
  { nowMs, retentionMs }: { nowMs: number; retentionMs: number },
): Promise<EdgeReport[]> {
  const visitors = presentVisitors(await visitorsIn(query), roster, nowMs);
  const shared = visitors.map(({ peer }) => ({
    peer: bytea(peer),
    logs: logs.filter(({ workspace }) => roster.mayRead(peer, workspace)).map(({ log }) => log),
  }));
  const counts = await query<{ peer: Fingerprint; behind: number }>(
    // Each log is read once for all peers, to leave out what each delivered itself.
    `WITH unread AS MATERIALIZED (
       SELECT t.peer, l.id AS log, coalesce(p.position, 0) AS after, l.position AS head
       FROM json_to_recordset($1) AS t(peer bytea, logs bigint[]) CROSS JOIN unnest(t.logs) AS shared(log)
       JOIN logs l ON l.id = shared.log
       LEFT JOIN progress p ON (p.peer, p.workspace, p.log_id) = (t.peer, l.workspace, l.log_id)
       WHERE l.position > coalesce(p.position, 0)
     ), marks AS MATERIALIZED (
       SELECT log, min(after) AS after, jsonb_object_agg(encode(peer, 'hex'), after) AS reads FROM unread GROUP BY log
     )
     SELECT encode(peer, 'hex') AS peer, sum(count)::bigint AS behind FROM (
       SELECT peer, head - after AS count FROM unread
       UNION ALL
       SELECT own.* FROM marks m, LATERAL (
         SELECT f.source, -count(*) FROM frames f
         WHERE f.log = m.log AND f.position > m.after AND f.position > (m.reads ->> encode(f.source, 'hex'))::bigint
         GROUP BY f.source
       ) own
     ) counts GROUP BY peer`,
    JSON.stringify(shared),
  );
  const behind = new Map(counts.map((row) => [row.peer, row.behind]));
  return edgeReportsOf(visitors, { roster, nowMs, retentionMs, behind });
}

/** The same report as a SQLite hub's, digests included, so that an edge's can be compared with it. */
export async function reportStatus(parts: RelayParts): Promise<Status> {
  const { database, clock } = parts;
  const roster = await parts.roster();
  const refilling = await parts.refill.pending();
  const nowMs = clock.now();
  const report = async (query: Query): Promise<Status> => {
    await query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    const rows = await query<LogRow>(
      `SELECT id AS log, workspace, conflicts, sum,
         memories - (SELECT count(*) FROM changes WHERE log = logs.id AND expires_at <= $1) AS memories
       FROM logs ORDER BY workspace`,
      nowMs,
    );
    const logs = withNames(rows).filter(({ workspace }) => !isSystemLog(workspace));
    const { unread, unavailable, purges } = await backlogOf(query);
    const { retention: retentionMs } = await readSettings(query);
    const governance = await governanceIn(query, logs);
    return statusOf(parts, {
      roster,
      refilling,
      retentionMs,
      hasServed: true,
      pending: 0,
      needsReseed: refilling !== undefined,
      quorum: null,
      links: [],
      edges: await reportEdges(query, roster, logs, { nowMs, retentionMs }),
      vaults: [],
      workspaces: logs.map(({ workspace, memories, conflicts, sum }, n) => ({
        name: workspace,
        memories,
        conflicts,
        digest: digestOfSum(BigInt(sum)),
        local: false,
        ...(governance[n] as Governance),
      })),
      unread,
      unavailable,
      purges: { pending: purges },
      embeddings: { provider: "none", model: null, pending: 0, failed: 0, error: null },
      events: await recentEvents(query, EVENTS_SHOWN),
    });
  };
  return database.session(report, { isPatient: true });
}
