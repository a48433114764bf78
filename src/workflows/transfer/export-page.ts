import type { Uses } from "../../call/parts.js";
import { FleetmemError, invariant } from "../../errors.js";
import { MEMORY } from "../../features/memory/kinds.js";
import type { ListQuery } from "../../features/memory/list.js";
import { settingsOf } from "../../features/workspaces/governance.js";
import { LIMITS } from "../../limits.js";
import { type Condition, conditionOf } from "../../records/filters.js";
import { kindNamed } from "../../records/kinds.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import type { Store } from "../../store/store.js";
import { exportedRecord } from "./exported-record.js";
import type { Fields } from "./formats/entry.js";

export interface ExportPage {
  records: Fields[];
  /** Null on the last page. */
  next: string | null;
}

type ExportParts = Uses<"frames" | "membership" | "records" | "store">;

/** In the order that an import needs: a proposal after its document. */
const PHASES = ["document", "decision", "proposal", "memory", "task", "message"] as const;

/** A place in the order, not a row, so a page follows on even if the row before it was forgotten. */
type Place = [phase: number, session: string, born: number, id: string];

function decodePlace(cursor: string): Place {
  const match = /^([0-5])\n(.*)\n(\d+)\n([0-9a-f]{32})$/s.exec(Buffer.from(cursor, "base64url").toString());
  if (match) return [Number(match[1]), String(match[2]), Number(match[3]), String(match[4])];
  const hint = "Pass the `next` of the last page as `after`.";
  throw new FleetmemError("invalid_input", "That is not a cursor from an earlier page of an export.", hint);
}

/** Memories go session by session, each in the order in which it was written; other kinds in that order alone. */
function rowsAfter(store: Store, condition: Condition, place: Place, limit: number): { ref: number; place: string }[] {
  const [phase, ...after] = place;
  const [session, index] = PHASES[phase] === "memory" ? ["r.session", "records_by_session"] : ["''", "records_by_kind"];
  return store
    .sql<{ ref: number; place: string }>(
      `SELECT r.ref, ${phase} || char(10) || ${session} || char(10) || r.born || char(10) || lower(hex(r.id)) AS place
       FROM records r INDEXED BY ${index} WHERE ${condition.sql} AND (${session}, r.born, r.id) > (?, ?, unhex(?))
       ORDER BY ${session}, r.born, r.id LIMIT ?`,
    )
    .all(condition.values, after, limit);
}

/** A workspace's settings, and whether it stays on its node: an import must not publish what was private. */
function workspaceRecords({ frames }: ExportParts, reader: WorkspaceRecords): Fields[] {
  const { workspace } = reader;
  const record = settingsOf(reader);
  const settings = record && exportedRecord(reader, record);
  const local = frames.logOf(workspace)?.local ? [{ kind: "workspace", workspace, local: true }] : [];
  return settings ? [...local, settings] : local;
}

export function exportPage(parts: ExportParts, query: ListQuery, nowMs: number): ExportPage {
  const { store, records } = parts;
  const { workspace, filters, limit } = query;
  const start: Place = query.after === undefined ? [0, "", -1, ""] : decodePlace(query.after);
  const log = records.logOf(workspace);
  if (log === undefined) return { records: [], next: null };

  const reader = { store, records, workspace };
  const isWhole = Object.values(filters).every((filter) => filter === undefined);
  const page = isWhole && query.after === undefined ? workspaceRecords(parts, reader) : [];
  const isPersonal = parts.membership.isPersonal(workspace);
  let last: string | undefined;
  let bytes = 0;
  for (const [phase, kind] of PHASES.entries()) {
    const isUnlisted = kind === "proposal" || kind === "message";
    if (phase < start[0] || (isUnlisted ? !isWhole : (filters.kind ?? kind) !== kind)) continue;
    const condition = isUnlisted
      ? { sql: `r.log = ? AND r.live = 1 AND r.kind = ${kindNamed(kind)} AND r.kind <> ${MEMORY}`, values: [log] }
      : conditionOf(log, { ...filters, kind }, nowMs);
    for (const row of rowsAfter(store, condition, phase === start[0] ? start : [phase, "", -1, ""], limit + 2)) {
      if (last !== undefined && (page.length >= limit || bytes > LIMITS.importBatchBytes)) {
        return { records: page, next: Buffer.from(last).toString("base64url") };
      }
      const record = records.load(row.ref);
      const fields = record && exportedRecord(reader, record);
      invariant(fields, "a live record can be listed");
      // On each record, since an export may be filtered, or imported in parts.
      page.push(isPersonal ? { ...fields, personal: true } : fields);
      bytes += JSON.stringify(fields).length;
      last = row.place;
    }
  }
  return { records: page, next: null };
}
