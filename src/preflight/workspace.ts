import { isoTime } from "../clock.js";
import { LIMITS } from "../limits.js";
import { ACTION, KIND } from "../log/header.js";
import { epochMsOf } from "../log/hybrid-time.js";
import { SLOTS_PER_FRAME } from "../log/sqlite-frames.js";
import type { Agent } from "../names.js";
import { conditionOf } from "../records/filters.js";
import { listingOf } from "../records/record.js";
import type { Records } from "../records/records.js";
import { listedKindOf } from "../records/view.js";
import type { Store } from "../store/store.js";
import { excerpt, firstMarkers } from "./markers.js";
import { type Artifact, type Marker, newestFirst } from "./report.js";

interface WorkspaceParts {
  store: Store;
  records: Records;
}

/** The markers in a workspace's records, from the latest records, and how many there are. */
export function recordMarkers(
  { store, records }: WorkspaceParts,
  log: number,
  limit: number,
  nowMs: number,
): { markers: Marker[]; count: number } {
  const { sql, values } = conditionOf(log, {}, nowMs);
  const rows = store
    .sql<{ ref: number; total: number }>(
      `SELECT r.ref, sum(m.count) OVER () AS total FROM markers m CROSS JOIN records r ON r.ref = m.ref
       WHERE m.log = ? AND ${sql} ORDER BY r.at DESC, r.id LIMIT ?`,
    )
    .all(log, values, limit);
  const markers: Marker[] = [];
  for (const { ref } of rows) {
    const record = markers.length < limit && records.load(ref);
    const listing = record && listingOf(record);
    const kind = record && listedKindOf(record.kind);
    if (!listing || !kind) continue;
    const about = { source: kind === "memory" ? record.id : listing.subject, kind, at: isoTime(listing.at) };
    markers.push(...firstMarkers(listing.text, limit - markers.length).lines.map((line) => ({ ...about, ...line })));
  }
  return { markers, count: rows[0]?.total ?? 0 };
}

/** The agent's latest decisions and document writes. */
export function recordArtifacts(
  { store, records }: WorkspaceParts,
  log: number,
  agent: Agent,
  nowMs: number,
): Artifact[] {
  const most = LIMITS.preflightArtifacts;
  const own = conditionOf(log, { kind: "decision", by: agent }, nowMs);
  const decisions = store
    .sql<{ ref: number }>(`SELECT r.ref FROM records r WHERE ${own.sql} ORDER BY r.at DESC, r.born DESC LIMIT ?`)
    .all(own.values, most)
    .flatMap(({ ref }): Artifact[] => {
      const record = records.load(ref);
      const listing = record && listingOf(record);
      if (!listing) return [];
      const summary = excerpt(listing.text.split("\nRationale: ", 1)[0] ?? "");
      return [{ ref: listing.subject, summary, kind: "decision", at: isoTime(listing.at) }];
    });
  const documents = store
    .sql<{ path: string; time: number; action: number }>(
      `SELECT r.subject AS path, max(f.time) AS time, v.action
       FROM records r CROSS JOIN versions v ON v.ref = r.ref CROSS JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME}
       WHERE r.log = ? AND r.kind = ${KIND.document} AND r.kind <> ${KIND.memory} AND +r.live = 1 AND f.agent = ?
       GROUP BY +r.ref ORDER BY 2 DESC, 1 LIMIT ?`,
    )
    .all(log, agent, most)
    .map(
      ({ path, time, action }): Artifact => ({
        ref: path,
        summary: `${action === ACTION.append ? "appended to" : "written"} by ${agent}`,
        kind: "document",
        at: isoTime(epochMsOf(time)),
      }),
    );
  return [...decisions, ...documents].sort(newestFirst).slice(0, most);
}
