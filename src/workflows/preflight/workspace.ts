import { isoTime } from "../../clock.js";
import { type DecisionRecord, decisionRefs, labelOf } from "../../features/decisions/decisions.js";
import { documentWritesBy } from "../../features/documents/queries.js";
import { ENDS, QUEUE } from "../../features/tasks/kinds.js";
import { LIMITS } from "../../limits.js";
import { ACTION } from "../../log/header.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import type { Agent } from "../../names.js";
import { conditionOf } from "../../records/filters.js";
import { listedKindOf } from "../../records/kinds.js";
import { listingOf } from "../../records/record.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { excerpt, firstMarkers } from "./markers.js";
import type { Artifact, Marker } from "./report.js";
import { newestFirst } from "./report.js";

const IS_CLOSED_TASK = `EXISTS (SELECT 1 FROM queues q WHERE q.ref = r.ref
  AND q.name IN (${ENDS.map((state) => `'${QUEUE.state(state)}'`)}))`;

/** The markers in a workspace's records, from the latest records, and how many there are. */
export function recordMarkers(
  { store, records }: WorkspaceRecords,
  log: number,
  limit: number,
  nowMs: number,
): { markers: Marker[]; count: number } {
  const { sql, values } = conditionOf(log, { current: true }, nowMs);
  const rows = store
    .sql<{ ref: number; total: number }>(
      `SELECT r.ref, sum(m.count) OVER () AS total FROM markers m CROSS JOIN records r ON r.ref = m.ref
       WHERE m.log = ? AND ${sql} AND NOT ${IS_CLOSED_TASK} ORDER BY r.at DESC, r.id LIMIT ?`,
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

/** The agent's latest decisions and document writes, newest first. */
export function recordArtifacts(reader: WorkspaceRecords, agent: Agent): Artifact[] {
  const limit = LIMITS.preflightArtifacts;
  const decisions = decisionRefs(reader, agent)
    .slice(0, limit)
    .flatMap((ref): Artifact[] => {
      const { id, shown } = reader.records.load(ref) as DecisionRecord;
      if (!shown?.content) return [];
      const { number, decision, at } = shown.content;
      return [{ ref: labelOf(reader, id, number), summary: excerpt(decision), kind: "decision", at: isoTime(at) }];
    });
  const writes = documentWritesBy(reader, agent)
    .slice(0, limit)
    .map(({ path, time, action }): Artifact => {
      const summary = action === ACTION.append ? "appended to" : "written";
      return { ref: path, summary, kind: "document", at: isoTime(epochMsOf(time)) };
    });
  return [...decisions, ...writes].sort(newestFirst).slice(0, limit);
}
