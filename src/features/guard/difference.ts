import * as z from "zod";
import type { Uses } from "../../call/parts.js";
import type { Infer } from "../../call/shapes.js";
import { isJsonObject } from "../../json.js";
import { SLOTS_PER_FRAME } from "../../log/sqlite-frames.js";
import type { Workspace } from "../../names.js";
import type { Records } from "../../records/records.js";
import { shownVersionOf } from "../../records/report.js";
import type { Store } from "../../store/store.js";
import type { LogMark, Receipt, Seen } from "./receipts.js";

export function changeSchema() {
  return z.object({
    change: z.enum(["added", "changed", "removed"]),
    workspace: z.string(),
    id: z.string(),
    /** The version that the read showed, and the one that it shows now. */
    before: z.string().nullable(),
    after: z.string().nullable(),
  });
}

export type Change = Infer<typeof changeSchema>;

type DifferenceParts = Uses<"key" | "records" | "store">;

type Baseline = Pick<Receipt<"obligation">, "agent" | "seen" | "logs">;

/** The version that a read of the record would show. Undefined once it is forgotten or deleted. */
function versionOf(records: Records, workspace: string, id: string): string | undefined {
  const record = records.findByPrefix(workspace as Workspace, id);
  return record && shownVersionOf(record);
}

/** The records in a read's result: the result itself and the items of its lists, where they have an id. */
export function seenIn(records: Records, result: object, home: Workspace): Seen[] {
  const items = [result, ...Object.values(result).filter(Array.isArray).flat()].filter(isJsonObject);
  return items.flatMap(({ id, ...item }) => {
    if (typeof id !== "string") return [];
    const workspace = typeof item.workspace === "string" ? item.workspace : home;
    const version = typeof item.version === "string" ? item.version : versionOf(records, workspace, id);
    if (version === undefined) return [];
    const successor = item.kind === "memory" ? item.replacedBy : item.supersededBy;
    return { workspace, id, version, ...(successor ? { supersededBy: String(successor) } : {}) };
  });
}

export function markLogs(store: Store, workspaces: readonly Workspace[]): LogMark[] {
  const query = store.sql<{ position: number; incomplete: number }>(
    "SELECT position, EXISTS (SELECT 1 FROM missing_bodies m WHERE m.log = l.id) AS incomplete FROM logs l WHERE workspace = ?",
  );
  return workspaces.map((workspace) => {
    const row = query.get(workspace);
    return { workspace, position: row?.position ?? 0, ...(row?.incomplete ? { incomplete: true } : {}) };
  });
}

/** A frame that the reader cannot have known of: stored after the read, and not its own write on this node. */
const IS_NEWS = `f.log = (SELECT id FROM logs WHERE workspace = @workspace) AND f.position > @position
  AND NOT (f.signer = unhex(@self) AND f.agent = coalesce(@agent, f.agent))`;
const VERSIONS = `records r CROSS JOIN versions v ON v.ref = r.ref CROSS JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME}`;

function newsTerms({ key }: DifferenceParts, { agent }: Baseline, { workspace, position }: LogMark): object {
  return { workspace, position, agent, self: key.fingerprint };
}

/** False if the read is certain to differ by nothing but the reader's own writes. */
export function hasNews(parts: DifferenceParts, baseline: Baseline): boolean {
  const query = parts.store.sql(`SELECT 1 FROM frames f WHERE ${IS_NEWS} LIMIT 1`);
  return baseline.logs.some((log) => log.incomplete || query.get(newsTerms(parts, baseline, log)) !== undefined);
}

/**
 * How a read differs from its baseline. A record that only moved in or out of a ranking, or that the reader itself
 * wrote, is no difference: a false alarm teaches an agent to ignore the real ones.
 */
export function differenceOf(parts: DifferenceParts, baseline: Baseline, now: readonly Seen[]): Change[] {
  const query = parts.store.sql(
    `SELECT 1 FROM ${VERSIONS} WHERE r.log = (SELECT id FROM logs WHERE workspace = @workspace)
     AND r.id = unhex(@id) AND ${IS_NEWS} LIMIT 1`,
  );
  return baseline.logs.flatMap((log) => {
    const byId = (list: readonly Seen[]): Map<string, Seen> =>
      new Map(list.filter((seen) => seen.workspace === log.workspace).map((seen) => [seen.id, seen]));
    const before = byId(baseline.seen);
    const after = byId(now);
    return [...new Set([...before.keys(), ...after.keys()])].flatMap((id): Change[] => {
      const [was, is] = [before.get(id), after.get(id)];
      const isNews =
        query.get({ ...newsTerms(parts, baseline, log), id }) !== undefined ||
        (was ? is && was.supersededBy !== is.supersededBy : log.incomplete);
      if (!isNews) return [];
      // An edit can take a record out of a read's results, and it has still not been removed.
      const version = is?.version ?? versionOf(parts.records, log.workspace, id) ?? null;
      const change = was ? (version === null ? "removed" : "changed") : "added";
      return [{ change, workspace: log.workspace, id, before: was?.version ?? null, after: version }];
    });
  });
}

/** For reads that cannot be run again one by one: the records that others have written since, newest first. */
export function everyChangeSince(parts: DifferenceParts, baseline: Baseline, limit: number): Change[] {
  const query = parts.store.sql<{ id: string; live: number; isNew: number }>(
    `SELECT lower(hex(r.id)) AS id, r.live,
       count(*) = (SELECT count(*) FROM versions every WHERE every.ref = r.ref) AS isNew
     FROM ${VERSIONS} WHERE ${IS_NEWS} AND r.log = (SELECT id FROM logs WHERE workspace = @workspace)
     GROUP BY r.ref ORDER BY max(f.position) DESC LIMIT @limit`,
  );
  return baseline.logs.flatMap((log) =>
    query.all({ ...newsTerms(parts, baseline, log), limit }).map(({ id, live, isNew }) => ({
      change: live ? (isNew ? "added" : "changed") : "removed",
      workspace: log.workspace,
      id,
      before: null,
      after: live ? (versionOf(parts.records, log.workspace, id) ?? null) : null,
    })),
  );
}
