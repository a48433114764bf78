import { type Governance, governanceFrom } from "../features/workspaces/governance.js";
import { SETTINGS } from "../features/workspaces/kinds.js";
import { derivedRecordId } from "../log/ids.js";
import type { Query } from "../log/postgres/database.js";
import { bytea, unescapeName } from "../log/postgres/database.js";
import type { Workspace } from "../names.js";
import { readContent } from "../records/content.js";
import { latestFirst } from "../records/fold.js";
import type { RecordRow, Version } from "../records/model.js";
import { stateOf } from "../records/record.js";

type Settings = typeof SETTINGS;

/** Who governs each of these workspaces, in their order. */
export async function governanceIn(
  query: Query,
  logs: readonly { log: number; workspace: Workspace }[],
): Promise<Governance[]> {
  const rows = await query<Version<Settings> & { n: number; body: Buffer | null }>(
    `SELECT n, encode(frame, 'hex') AS id, action, parents, time, owner, body
     FROM json_to_recordset($1) AS k(n integer, log bigint, record bytea),
     LATERAL (SELECT * FROM changes WHERE record = k.record OFFSET 0) v WHERE v.log = k.log AND kind = ${SETTINGS}`,
    JSON.stringify(
      logs.map(({ log, workspace }, n) => ({ n, log, record: bytea(derivedRecordId(SETTINGS, workspace)) })),
    ),
  );
  const histories = logs.map((): Version<Settings>[] => []);
  for (const { n, body, ...version } of rows.sort(latestFirst)) {
    const content = body ? readContent(SETTINGS, body) : undefined;
    histories[n]?.push({ ...version, owner: unescapeName(version.owner), content });
  }
  const row = { kind: SETTINGS } as RecordRow<Settings>;
  return histories.map((history) => governanceFrom(stateOf(row, history), () => history));
}
