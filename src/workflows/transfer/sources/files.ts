// Which memories each imported file brought. The only writes to the `import_` tables. They are this node's own note:
// without them, the next import finds the memories of what the files still say by their keys.
import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { LIMITS } from "../../../limits.js";
import type { Store } from "../../../store/store.js";
import { type Ranges, union } from "./ranges.js";

export const machine = z
  .string()
  .max(LIMITS.keyChars)
  .optional()
  .describe("Tells a remote caller's paths from another's");

export interface ImportedFile {
  importer: string;
  path: string;
  source: string;
  digest: string | null;
  records: number;
  said: Ranges;
  stale: Ranges;
}

type Row = Omit<ImportedFile, "said" | "stale"> & { said: string; stale: string };

const parsed = (row: Row): ImportedFile => ({ ...row, said: JSON.parse(row.said), stale: JSON.parse(row.stale) });

/** The same file, imported by another agent or into another workspace, is another source. */
export function importerOf(call: Call, remoteMachine: string | undefined): string {
  return JSON.stringify([call.agentIfAny(), call.workspaceIfAny(), call.about, call.caller.scope && remoteMachine]);
}

export function isWithin(path: string, source: string): boolean {
  return path === source || (path.startsWith(source) && /[\\/]/.test(`${source.at(-1)}${path[source.length]}`));
}

export function fileAt(store: Store, importer: string, path: string): ImportedFile | undefined {
  const row = store.sql<Row>("SELECT * FROM import_files WHERE importer = ? AND path = ?").get(importer, path);
  return row && parsed(row);
}

export function summariesWithin(
  store: Store,
  importer: string,
  source: string,
): Pick<ImportedFile, "path" | "source" | "digest" | "records">[] {
  const query = `SELECT json_group_array(json_object('path', path, 'source', source, 'digest', digest, 'records', records))
    FROM import_files WHERE importer = ? AND path >= ? AND path < ?`;
  return store
    .json<ImportedFile[]>(query, importer, source, `${source}\u{10ffff}`)
    .filter(({ path }) => isWithin(path, source));
}

export function allFiles(store: Store): ImportedFile[] {
  return store.sql<Row>("SELECT * FROM import_files").all().map(parsed);
}

export function saveFile(store: Store, file: ImportedFile): void {
  const { importer, path, source, digest, records, said, stale } = file;
  if (digest === null && said.length + stale.length === 0)
    store.sql("DELETE FROM import_files WHERE importer = ? AND path = ?").run(importer, path);
  else {
    const values = [importer, path, source, digest, records, JSON.stringify(said), JSON.stringify(stale)];
    store.sql("INSERT OR REPLACE INTO import_files VALUES (?, ?, ?, ?, ?, ?, ?)").run(values);
  }
}

/** All that the importer's files have brought, and not retired. */
export function broughtBy(store: Store, importer: string): Ranges {
  const rows = store.sql<Row>("SELECT * FROM import_files WHERE importer = ?").all(importer);
  return union(rows.map(parsed).flatMap(({ said, stale }) => [...said, ...stale]));
}

export function noteLikeness(store: Store, ref: number, likeness: number): void {
  store.sql("INSERT OR IGNORE INTO import_likenesses VALUES (?, ?)").run(ref, likeness);
}

/** What the files under a source say, and has had a second version since. */
export function changedWithin(
  store: Store,
  importer: string,
  source: string,
): { path: string; ref: number; likeness: number }[] {
  const query = `SELECT f.path, l.ref, l.likeness FROM import_files f CROSS JOIN json_each(f.said) run
    CROSS JOIN import_likenesses l ON l.ref BETWEEN run.value ->> 0 AND run.value ->> 1
    WHERE f.importer = ? AND f.path >= ? AND f.path < ? AND (SELECT count(*) FROM versions v WHERE v.ref = l.ref) > 1`;
  return store
    .sql<{ path: string; ref: number; likeness: number }>(query)
    .all(importer, source, `${source}\u{10ffff}`)
    .filter(({ path }) => isWithin(path, source));
}
