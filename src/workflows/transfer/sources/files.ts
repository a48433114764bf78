// Which memories each imported file brought. The only writes to `import_files`. It is this node's own note: without
// it, the next import finds the memories of what the files still say by their keys.
import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { LIMITS } from "../../../limits.js";
import type { Store } from "../../../store/store.js";
import type { Ranges } from "./ranges.js";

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
