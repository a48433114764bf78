import { KIND } from "../log/header.js";
import { derivedRecordId } from "../log/ids.js";
import { bytea, type Query, unescapeName } from "../log/postgres/database.js";
import type { Workspace } from "../names.js";
import { readContent } from "../records/content.js";
import { latestFirst } from "../records/fold.js";
import { type RecordRow, stateOf, type Version } from "../records/record.js";
import { type Governance, governanceFrom } from "../state/governance.js";

type Settings = typeof KIND.settings;

/** Who governs each of these workspaces, in their order. */
export async function governanceIn(
  query: Query,
  logs: readonly { log: number; workspace: Workspace }[],
): Promise<Governance[]> {
  const rows = await query<Version<Settings> & { n: number; body: Buffer | null }>(
    `SELECT n, encode(frame, 'hex') AS id, action, parents, time, owner, body
     FROM json_to_recordset($1) AS k(n integer, log bigint, record bytea),
     LATERAL (SELECT * FROM changes WHERE record = k.record OFFSET 0) v WHERE v.log = k.log AND kind = ${KIND.settings}`,
    JSON.stringify(
      logs.map(({ log, workspace }, n) => ({ n, log, record: bytea(derivedRecordId(KIND.settings, workspace)) })),
    ),
  );
  const histories = logs.map((): Version<Settings>[] => []);
  for (const { n, body, ...version } of rows.sort(latestFirst)) {
    const content = body ? readContent(KIND.settings, body) : undefined;
    histories[n]?.push({ ...version, owner: unescapeName(version.owner), content });
  }
  const row = { kind: KIND.settings } as RecordRow<Settings>;
  return histories.map((history) => governanceFrom(stateOf(row, history), () => history));
}
