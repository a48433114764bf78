import { LIMITS } from "../../limits.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import { SLOTS_PER_FRAME } from "../../log/sqlite-frames.js";
import type { Fingerprint } from "../../names.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";

/** The nodes on which an agent has written these records, or anything lately, each with the time of its last write. */
export function nodesOfAgent(
  { store, records, workspace }: WorkspaceRecords,
  agent: string,
  refs: readonly number[],
): Map<Fingerprint, number> {
  const rows = store
    .values<[Fingerprint, number]>(
      `SELECT lower(hex(signer)), max(time) FROM frames WHERE agent = @agent AND seq IN (
         SELECT slot / ${SLOTS_PER_FRAME} FROM versions WHERE ref IN (SELECT value FROM json_each(@refs))
         UNION ALL
         SELECT seq FROM (SELECT seq FROM frames WHERE log = @log ORDER BY position DESC LIMIT ${LIMITS.ownerFramesSearched})
       ) GROUP BY signer`,
    )
    .all({ agent, refs: JSON.stringify(refs), log: records.logOf(workspace) });
  return new Map(rows.map(([node, time]) => [node, epochMsOf(time)]));
}
