import type { ParsedInputOf } from "../catalog.js";
import { LogCheck, type LoggedEntry } from "../features/maintenance/audit/check-log.js";
import { Problems } from "../features/maintenance/audit/problems.js";
import {
  type BundleVerdict,
  checkAgainst,
  checkFleet,
  verifyBundle,
} from "../features/maintenance/audit/verify-bundle.js";
import { LIMITS } from "../limits.js";
import { decodeFrame } from "../log/frame.js";
import type { LogHead } from "../log/port.js";
import type { Query } from "../log/postgres/database.js";
import { CURSOR_COLUMNS } from "../log/postgres/frames.js";
import { BODY_COLUMNS, type ParcelRow, parcelOf, withNames } from "../log/postgres/lookups.js";
import { isSystemLog } from "../names.js";
import { Roster } from "../roster/roster.js";
import type { RelayParts } from "./parts.js";

const PAGE = `
  SELECT f.position, encode(id, 'hex') AS id, encode(chain, 'hex') AS chain, encode(signer, 'hex') AS signer, bytes, b.*
  FROM (
    SELECT *, sum(size) OVER (ORDER BY position) - size AS before FROM frames
    WHERE log = $1 AND position > $2 ORDER BY position LIMIT ${LIMITS.relayPageRows}
  ) f, ${BODY_COLUMNS} WHERE before < ${LIMITS.batchBytes} ORDER BY f.position`;

/** Every frame's id, signature, grant, bodies and place in its chain, in one snapshot. */
async function checkLogs(
  query: Query,
  roster: Roster,
  problems: Problems,
  onFrame: (id: string) => void,
): Promise<void> {
  await query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  const heads = await query<LogHead & { log: number }>(
    `SELECT id AS log, workspace, ${CURSOR_COLUMNS} FROM logs ORDER BY workspace <> $1, workspace`,
    roster.log,
  );
  for (const head of withNames(heads)) {
    // The roster from before a refounding is kept, and never sent.
    const local = isSystemLog(head.workspace) && head.workspace !== roster.log;
    const check = new LogCheck({ ...head, local }, roster, problems);
    for (let after: number | undefined = 0; after !== undefined; ) {
      const rows: (LoggedEntry & ParcelRow)[] = await query(PAGE, head.log, after);
      for (const row of rows) {
        check.next(row, decodeFrame(row.bytes) && parcelOf(row));
        onFrame(row.id);
      }
      after = rows.at(-1)?.position;
    }
    check.end();
  }
  const strays = await query("SELECT FROM frames WHERE log NOT IN (SELECT id FROM logs) LIMIT 1");
  if (strays.length > 0) problems.add("log", null, "Some frames have lost their log.");
}

export async function verifyRelay(
  parts: RelayParts,
  { bundle, against, fleet }: ParsedInputOf<"verify">,
): Promise<BundleVerdict> {
  if (bundle !== undefined) return verifyBundle({ bundle, against, fleet }, parts.home);
  const problems = new Problems();
  const held = new Set<string>();
  let frames = 0;
  const onFrame = (id: string): void => {
    frames++;
    if (against !== undefined) held.add(id);
  };
  await parts.database.session((query) => checkLogs(query, new Roster(parts.fleet), problems, onFrame), {
    isPatient: true,
  });
  if (against !== undefined) await checkAgainst(against, (id) => held.has(id), "this hub's log", problems);
  checkFleet(fleet, parts.fleet, "hub", problems);
  const verdict = problems.verdict();
  const refill = "Restore the database from a backup, or start the replicas on an empty one. The edges refill it.";
  return {
    ...verdict,
    hint: verdict.problems.some(({ check }) => check !== "bundle") ? refill : verdict.hint,
    frames,
    bundle: null,
  };
}
