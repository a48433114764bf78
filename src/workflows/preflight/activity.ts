import { type DecisionRecord, decisionRefs, labelOf } from "../../features/decisions/decisions.js";
import { type DocumentRecord, findDocument } from "../../features/documents/document.js";
import { DOCUMENT } from "../../features/documents/kinds.js";
import { addresseeOf, openProposals } from "../../features/documents/proposals.js";
import { resolverOf } from "../../features/documents/refusals.js";
import { MEMORY } from "../../features/memory/kinds.js";
import { governanceOf, settingsOf } from "../../features/workspaces/governance.js";
import { ACTION } from "../../log/header.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import { SLOTS_PER_FRAME } from "../../log/sqlite-frames.js";
import { shortId } from "../../names.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { shellWord } from "../../text.js";

// What the preflight asks about one agent. Nothing here reads memories or computes a diff.

export interface StateLoop {
  kind: "conflict" | "proposal";
  /** A document's path, a proposal's id, or the workspace for a conflict between its settings. */
  ref: string;
  summary: string;
  /** The command that shows or settles it. */
  next: string;
}

export interface StateArtifact {
  kind: "decision" | "document";
  /** A label or a path. */
  ref: string;
  summary: string;
  atMs: number;
}

const DOCUMENTS = `records r INDEXED BY records_by_kind JOIN versions v ON v.ref = r.ref`;
const ARE_LIVE = `r.log = ? AND r.kind = ${DOCUMENT} AND r.kind <> ${MEMORY} AND r.live = 1`;

/** By path. */
export function conflictedDocuments({
  store,
  records,
  workspace,
}: WorkspaceRecords): (DocumentRecord & { path: string })[] {
  return store
    .sql<{ ref: number; path: string }>(
      `SELECT r.ref, r.subject AS path FROM ${DOCUMENTS}
       WHERE ${ARE_LIVE} AND v.superseded = 0 AND v.action <> ${ACTION.append}
       GROUP BY r.ref HAVING count(*) > 1 ORDER BY path`,
    )
    .all(records.logOf(workspace))
    .map(({ ref, path }) => ({ ...(records.load(ref) as DocumentRecord), path }))
    .filter((record) => record.conflicts.length > 0);
}

function conflictLoops(reader: WorkspaceRecords, agent: string): StateLoop[] {
  const { store, records, workspace } = reader;
  if (!store.sql("SELECT 1 FROM tallies WHERE log = ? AND conflicts > 0").get(records.logOf(workspace))) return [];
  const loops = conflictedDocuments(reader).flatMap((record): StateLoop[] => {
    const { path } = record;
    if (!record.shown || resolverOf(reader, record) !== agent) return [];
    const writers = new Set([record.shown, ...record.conflicts].map((version) => version.agent));
    const summary = `${path} has ${record.conflicts.length + 1} versions, by ${[...writers].join(" and ")}`;
    return [{ kind: "conflict", ref: path, summary, next: `fleetmem state read ${shellWord(path)}` }];
  });
  if (!settingsOf(reader)?.conflicts.length || governanceOf(reader).governor !== agent) return loops;
  const summary = `the governor or deciders of ${workspace} were set on two nodes at once`;
  const next = `fleetmem workspace set ${shellWord(workspace)} --governor ${shellWord(agent)}`;
  return [...loops, { kind: "conflict", ref: workspace, summary, next }];
}

/** The conflicts and proposals that are this agent's to settle. */
export function stateLoops(reader: WorkspaceRecords, agent: string): StateLoop[] {
  const proposals = openProposals(reader).flatMap(({ id, agent: proposer, shown }): StateLoop[] => {
    const path = shown?.content?.path;
    if (path === undefined || addresseeOf(reader, findDocument(reader, path)) !== agent) return [];
    const summary = `${proposer} proposes a new ${path} (${shortId(id)})`;
    return [{ kind: "proposal", ref: id, summary, next: `fleetmem state read ${shellWord(path)}` }];
  });
  return [...conflictLoops(reader, agent), ...proposals];
}

/** The agent's latest decisions and document writes, newest first. */
export function stateArtifacts(reader: WorkspaceRecords, agent: string, limit: number): StateArtifact[] {
  const { store, records, workspace } = reader;
  const writes = store
    .sql<{ path: string; time: number; action: number }>(
      `SELECT r.subject AS path, max(f.time) AS time, v.action FROM ${DOCUMENTS}
       CROSS JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME}
       WHERE ${ARE_LIVE} AND v.action IN (${ACTION.put}, ${ACTION.append}) AND f.agent = ?
       GROUP BY r.ref ORDER BY time DESC, path`,
    )
    .all(records.logOf(workspace), agent);
  const decisions = decisionRefs(reader, agent);
  const latest = [
    ...decisions.slice(0, limit).flatMap((ref): StateArtifact[] => {
      const { id, shown } = records.load(ref) as DecisionRecord;
      if (!shown?.content) return [];
      const { number, decision, at } = shown.content;
      return [{ kind: "decision", ref: labelOf(reader, id, number), summary: decision, atMs: at }];
    }),
    ...writes.slice(0, limit).map(({ path, time, action }): StateArtifact => {
      const summary = action === ACTION.append ? "appended to" : "written";
      return { kind: "document", ref: path, summary, atMs: epochMsOf(time) };
    }),
  ];
  return latest.sort((a, b) => b.atMs - a.atMs).slice(0, limit);
}
