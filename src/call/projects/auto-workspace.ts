import { FleetmemError } from "../../errors.js";
import { git } from "../../git.js";
import { locateHome } from "../../store/home.js";
import { type Project, personalNames, readProjects, saveProjects, workspaceFor } from "./projects.js";
import { repositoryOf, sightingOf } from "./repository.js";

export const AUTO_WORKSPACE = "auto";

export interface Resolving {
  /** The home that remembers the answer. Default: FLEETMEM_HOME, else ~/.fleetmem. */
  home?: string | undefined;
  dryRun?: boolean | undefined;
}

export function isAuto(name: string): boolean {
  return name.trim().toLowerCase() === AUTO_WORKSPACE;
}

/** The repository around `dir`, with the workspace that all its clones and worktrees share. */
export function projectAround(dir: string, { home: given, dryRun }: Resolving = {}): Project | undefined {
  const sighting = sightingOf(dir);
  if (!sighting) return undefined;
  const home = locateHome(given || process.env.FLEETMEM_HOME);
  const before = readProjects(home).find(({ inode }) => inode === sighting.inode);
  if (before?.stamp === sighting.stamp && before.gitDir === sighting.gitDir) return before;

  const seen = repositoryOf(dir, sighting, before?.roots);
  const chosen = git(dir, "config", "--local", "fleetmem.workspace");
  // Git took a while, so another process may have saved meanwhile.
  const projects = readProjects(home);
  const isNewlyChosen = chosen !== "" && chosen !== before?.chosen;
  const workspace = isNewlyChosen ? chosen : workspaceFor(seen, projects, personalNames(home));
  const project = { ...seen, workspace, ...(chosen && { chosen }) };
  const isOutdated = (other: Project): boolean =>
    other.inode === seen.inode || (other.gitDir === seen.gitDir && other.workspace === workspace);
  try {
    if (!dryRun) saveProjects(home, [...projects.filter((other) => !isOutdated(other)), project]);
  } catch {
    // A home that cannot be written to can still be read from, and a write will say what is wrong.
  }
  return project;
}

/** Turns `auto` into the workspace of the repository around `dir`. */
export function resolveWorkspace(name: string, dir: string, options?: Resolving): string {
  const workspace = isAuto(name) ? projectAround(dir, options)?.workspace : name;
  if (workspace !== undefined) return workspace;
  throw new FleetmemError(
    "identity_required",
    `The workspace "auto" is named after a git repository, and ${dir} is not in one.`,
    "Run this inside a repository, or name the workspace with --workspace.",
  );
}
