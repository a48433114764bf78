import { ACTION, KIND } from "../log/header.js";
import type { Agent, Workspace } from "../names.js";
import { listingOf } from "../records/record.js";
import type { Records } from "../records/records.js";
import type { Store } from "../store/store.js";
import { excerpt } from "./markers.js";
import type { OpenLoop } from "./report.js";

interface LoopParts {
  store: Store;
  records: Records;
}

/** Memories that were edited in two places at once, where this agent wrote the memory or one of the edits. */
function memoryConflicts({ store, records }: LoopParts, log: number, agent: Agent): OpenLoop[] {
  return store
    .sql<{ ref: number }>(
      `SELECT r.ref FROM (SELECT ref FROM versions WHERE superseded = 0 AND action = ${ACTION.put}
                          GROUP BY ref HAVING count(*) > 1) v
       CROSS JOIN records r ON r.ref = v.ref WHERE r.log = ? AND r.kind = ${KIND.memory} AND r.live = 1
       ORDER BY r.at DESC, r.id`,
    )
    .all(log)
    .flatMap(({ ref }): OpenLoop[] => {
      const record = records.load(ref);
      if (!record?.conflicts.length || ![record, ...record.puts].some((part) => part.agent === agent)) return [];
      const summary = `A memory about ${excerpt(listingOf(record)?.subject ?? "")} has conflicting edits.`;
      return [{ kind: "conflict", id: record.id, summary, path: null }];
    });
}

/** The conflicts and proposals that are this agent's to settle. */
export function recordLoops(parts: LoopParts, workspace: Workspace, agent: Agent, nowMs: number): OpenLoop[] {
  const log = parts.records.logOf(workspace);
  if (log === undefined) return [];
  return parts.records.tally(log, nowMs).conflicts > 0 ? memoryConflicts(parts, log, agent) : [];
}
