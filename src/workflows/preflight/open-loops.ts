import { MEMORY } from "../../features/memory/kinds.js";
import { ACTION } from "../../log/header.js";
import { type Agent, shortId } from "../../names.js";
import type { RecordState } from "../../records/model.js";
import { listingOf } from "../../records/record.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { stateLoops } from "./activity.js";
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

const STATE_TOOLS = {
  conflict: "call state_read, then state_write to resolve it",
  proposal: "call state_read, then state_write to accept or decline it",
};

/** The conflicts and proposals that are this agent's to settle. */
export function recordLoops(reader: WorkspaceRecords, log: number, agent: Agent, nowMs: number): OpenLoop[] {
  return [
    ...stateLoops(reader, agent).map((loop) => ({ ...loop, nextTool: STATE_TOOLS[loop.kind] })),
    ...(reader.records.tally(log, nowMs).conflicts > 0 ? memoryConflicts(reader, log, agent) : []),
  ];
}
