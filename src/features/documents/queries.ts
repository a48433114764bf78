import { LIMITS } from "../../limits.js";
import { ACTION } from "../../log/header.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import { SLOTS_PER_FRAME } from "../../log/sqlite-frames.js";
import type { Fingerprint } from "../../names.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { MEMORY } from "../memory/kinds.js";
import type { DocumentRecord } from "./document.js";
import { DOCUMENT } from "./kinds.js";

const VERSIONS = "records r INDEXED BY records_by_kind JOIN versions v ON v.ref = r.ref";
const ARE_LIVE = `r.log = ? AND r.kind = ${DOCUMENT} AND r.kind <> ${MEMORY} AND r.live = 1`;

/** By path. */
export function conflictedDocuments(reader: WorkspaceRecords): (DocumentRecord & { path: string })[] {
  const { store, records, workspace } = reader;
  return store
    .sql<{ ref: number; path: string }>(
      `SELECT r.ref, r.subject AS path FROM ${VERSIONS}
       WHERE ${ARE_LIVE} AND v.superseded = 0 AND v.action <> ${ACTION.append}
       GROUP BY r.ref HAVING count(*) > 1 ORDER BY path`,
    )
    .all(records.logOf(workspace))
    .map(({ ref, path }) => ({ ...(records.load(ref) as DocumentRecord), path }))
    .filter((record) => record.conflicts.length > 0);
}

/** The agent's last write to each live document, newest first. */
export function documentWritesBy({ store, records, workspace }: WorkspaceRecords, agent: string) {
  return store
    .sql<{ path: string; time: number; action: number }>(
      `SELECT r.subject AS path, max(f.time) AS time, v.action FROM ${VERSIONS}
       CROSS JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME}
       WHERE ${ARE_LIVE} AND v.action IN (${ACTION.put}, ${ACTION.append}) AND f.agent = ?
       GROUP BY r.ref ORDER BY time DESC, path`,
    )
    .all(records.logOf(workspace), agent);
}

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
