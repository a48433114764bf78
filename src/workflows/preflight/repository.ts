import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { FleetmemError } from "../../errors.js";
import { checkoutAround } from "../../git.js";
import { latestCommits } from "./commits.js";
import { scanNotes } from "./notes.js";
import { combine, type Findings, NO_FINDINGS } from "./report.js";

export interface RepositoryQuery {
  /** Default: the repository around the working directory. */
  dir: string | undefined;
  folders: readonly string[];
  author: string | undefined;
  agent: string | undefined;
  limit: number;
}

/** A folder of notes lies inside the repository, whoever names it. */
export function isRelativeFolder(folder: string): boolean {
  return !/^\/|^[a-z]:|[\\\0]|(^|\/)\.\.(\/|$)/i.test(folder);
}

export function requireFolder(dir: string): void {
  if (existsSync(dir) && statSync(dir).isDirectory()) return;
  throw new FleetmemError("invalid_input", `There is no folder "${dir}".`, "Give --dir a repository, or leave it out.");
}

/** The repository's part of the preflight. A folder that is no repository has notes, and no commits. */
export async function scanRepository({ dir, folders, author, agent, limit }: RepositoryQuery): Promise<Findings> {
  if (folders.length === 0) return NO_FINDINGS;
  const start = resolve(dir ?? ".");
  const top = checkoutAround(start)?.top;
  const hasFolders = (place: string): boolean => folders.some((folder) => existsSync(join(place, folder)));
  const root = dir !== undefined && hasFolders(start) ? start : (top ?? start);
  // Most repositories keep no notes, and need no walk through their history to find that out.
  if (!hasFolders(root)) return NO_FINDINGS;
  const listing = top === undefined ? undefined : latestCommits({ root, folders, author, agent });
  const { markers, count, warnings } = await scanNotes(root, folders, limit);
  const commits = { ...NO_FINDINGS, ...(await listing) };
  const more = { ...NO_FINDINGS.more, markers: count - markers.length };
  return combine(commits, { ...NO_FINDINGS, markers, more, warnings }, limit);
}
