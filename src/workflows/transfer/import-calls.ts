// An import, for any surface that can call operations.
import { existsSync } from "node:fs";
import type { Caller } from "../../call/call.js";
import { projectAround } from "../../call/projects/auto-workspace.js";
import { workspaceOfRemote } from "../../call/projects/repository.js";
import { isPlaceholder } from "../../names.js";
import type { Fields } from "./formats/entry.js";
import type { Source } from "./formats/source.js";
import { type ImportOptions, type ImportResult, importFrom, type SendBatch } from "./import.js";

export interface CallOptions extends ImportOptions {
  allowSecret?: boolean | undefined;
  /** The home that knows which workspace each repository has. */
  home: string | undefined;
  /** The workspace that the hooks in a folder were given, where that is not its repository's. */
  setUpFor?: (dir: string) => Promise<string | undefined>;
}

type Name = "import" | "importSource" | "importSettle" | "importTurns";

/** `caller` is laid over the surface's own. */
export type CallOperation = (name: Name, input: object, caller: Caller) => Promise<unknown>;

/** The workspace that a hook would have used in that folder, which may be gone by now. Undefined outside any project. */
async function projectOf(
  dir: string,
  remote: string,
  { home, dryRun, identity, setUpFor }: CallOptions,
): Promise<string | undefined> {
  const named = dir && (await setUpFor?.(dir));
  if (named) return named;
  if (!dir || existsSync(dir)) return (dir && projectAround(dir, { home, dryRun })?.workspace) || identity.workspace;
  const name = remote ? workspaceOfRemote(remote) : (dir.split(/[\\/]/).findLast(Boolean) ?? "");
  return isPlaceholder(name) ? identity.workspace : name;
}

export function importThrough(call: CallOperation, source: Source, given: CallOptions): Promise<ImportResult> {
  const { allowSecret, home, setUpFor, ...options } = given;
  const { dryRun, identity } = options;
  const projects = new Map<unknown, string | undefined>();
  const placed = async (records: Fields[]): Promise<Fields[]> => {
    for (const { dir, remote } of records)
      if (!projects.has(dir)) projects.set(dir, await projectOf(String(dir), String(remote), given));
    return records.map(({ kind, client, dir, remote, ...turn }) => ({
      ...turn,
      agent: identity.agent || client,
      project: projects.get(dir),
    }));
  };
  const send = async (...[records, local, following]: Parameters<SendBatch>) => {
    const caller = local ? { local } : {};
    return records[0]?.kind === "turn"
      ? call("importTurns", { turns: await placed(records), dryRun }, caller)
      : call("import", { records, dryRun, allowSecret, ...following }, caller);
  };
  return importFrom(source, options, send as SendBatch, {
    source: (input) => call("importSource", input, {}) as never,
    settle: (input) => call("importSettle", input, {}) as never,
  });
}
