import { findDocument } from "../../features/documents/document.js";
import { addresseeOf, openProposals } from "../../features/documents/proposals.js";
import { conflictedDocuments } from "../../features/documents/queries.js";
import { resolverOf } from "../../features/documents/refusals.js";
import { MEMORY } from "../../features/memory/kinds.js";
import { messagesFor } from "../../features/messages/inbox.js";
import { governanceOf, settingsOf, settlingCommands } from "../../features/workspaces/governance.js";
import { LIMITS } from "../../limits.js";
import { ACTION } from "../../log/header.js";
import { type Agent, shortId } from "../../names.js";
import type { RecordState } from "../../records/model.js";
import { listingOf } from "../../records/record.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { shellWord } from "../../text.js";
import { excerpt } from "./markers.js";
import type { OpenLoop } from "./report.js";

/** Memories that were edited in two places at once, newest first. */
export function conflictedMemories({ store, records }: WorkspaceRecords, log: number): RecordState[] {
  return store
    .sql<{ ref: number }>(
      `SELECT r.ref FROM (SELECT ref FROM versions WHERE superseded = 0 AND action = ${ACTION.put}
                          GROUP BY ref HAVING count(*) > 1) v
       CROSS JOIN records r ON r.ref = v.ref WHERE r.log = ? AND r.kind = ${MEMORY} AND r.live = 1
       ORDER BY r.at DESC, r.id`,
    )
    .all(log)
    .flatMap(({ ref }) => records.load(ref) ?? [])
    .filter((record) => record.conflicts.length > 0);
}

const RESOLVE_BY_TOOL = "call state_read, then state_write to resolve it";

function documentConflicts(reader: WorkspaceRecords, agent: Agent): OpenLoop[] {
  return conflictedDocuments(reader).flatMap((record): OpenLoop[] => {
    const { path } = record;
    if (!record.shown || resolverOf(reader, record) !== agent) return [];
    const writers = new Set([record.shown, ...record.conflicts].map((version) => version.agent));
    const summary = `${path} has ${record.conflicts.length + 1} versions, by ${[...writers].join(" and ")}`;
    const next = `fleetmem state read ${shellWord(path)}`;
    return [{ kind: "conflict", ref: path, summary, next, nextTool: RESOLVE_BY_TOOL }];
  });
}

function settingsConflicts(reader: WorkspaceRecords, agent: Agent): OpenLoop[] {
  if (!settingsOf(reader)?.conflicts.length || governanceOf(reader).governor !== agent) return [];
  const { workspace } = reader;
  const summary = `the governor or deciders of ${workspace} were set on two nodes at once`;
  const next = settlingCommands(reader)[0]?.command ?? "fleetmem sync";
  return [{ kind: "conflict", ref: workspace, summary, next, nextTool: RESOLVE_BY_TOOL }];
}

function proposalsTo(reader: WorkspaceRecords, agent: Agent): OpenLoop[] {
  return openProposals(reader).flatMap(({ id, agent: proposer, shown }): OpenLoop[] => {
    const path = shown?.content?.path;
    if (path === undefined || addresseeOf(reader, findDocument(reader, path)) !== agent) return [];
    const summary = `${proposer} proposes a new ${path} (${shortId(id)})`;
    const nextTool = "call state_read, then state_write to accept or decline it";
    return [{ kind: "proposal", ref: id, summary, next: `fleetmem state read ${shellWord(path)}`, nextTool }];
  });
}

/** Those where this agent wrote the memory or one of the edits. */
function memoryConflicts(reader: WorkspaceRecords, log: number, agent: Agent): OpenLoop[] {
  return conflictedMemories(reader, log).flatMap((record): OpenLoop[] => {
    if (![record, ...record.puts].some((part) => part.agent === agent)) return [];
    const id = shortId(record.id);
    const summary = `The memory ${id}, about ${excerpt(listingOf(record)?.subject ?? "")}, has conflicting edits`;
    const steps = { next: `fleetmem revise ${id} TEXT`, nextTool: `call recall with id ${id}, then revise` };
    return [{ kind: "conflict", ref: record.id, summary, ...steps }];
  });
}

function owedReplies(reader: WorkspaceRecords, agent: Agent, nowMs: number): OpenLoop[] {
  const { messages } = messagesFor(reader, { agent, which: "unread", limit: LIMITS.listResults, nowMs });
  return messages.flatMap(({ id, needsReply, version, text }): OpenLoop[] => {
    const summary = `${version.agent} waits for your reply (${shortId(id)}): ${excerpt(text)}`;
    const next = `fleetmem send TEXT --reply-to ${shortId(id)}`;
    const nextTool = `call message with action send and id ${shortId(id)}, or ack to dismiss it`;
    return needsReply ? [{ kind: "reply", ref: id, summary, next, nextTool }] : [];
  });
}

/** The replies, conflicts and proposals that wait for this agent. No diff is computed. */
export function recordLoops(reader: WorkspaceRecords, agent: Agent, nowMs: number): OpenLoop[] {
  const log = reader.records.logOf(reader.workspace) ?? 0;
  const asked = [...owedReplies(reader, agent, nowMs), ...proposalsTo(reader, agent)];
  if (reader.records.tally(log, nowMs).conflicts === 0) return asked;
  const ofState = [...documentConflicts(reader, agent), ...settingsConflicts(reader, agent)];
  return [...ofState, ...asked, ...memoryConflicts(reader, log, agent)];
}
