import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { foldName } from "../../names.js";
import { createHome, type Home } from "../../store/home.js";
import { writeWhole } from "../../store/whole-file.js";
import type { Repository } from "./repository.js";

/** A repository that this home has seen, and the workspace that `auto` means there. */
export interface Project extends Repository {
  workspace: string;
  /** What its git config said when it was last looked at. A merge may have renamed that since. */
  chosen?: string | undefined;
}

const fileOf = (home: Home): string => join(home.dir, "projects.json");

/** Without the file, each repository is named as on the day that it was first seen. */
export function readProjects(home: Home): Project[] {
  try {
    return [...JSON.parse(readFileSync(fileOf(home), "utf8")).projects];
  } catch {
    return [];
  }
}

/** From the home's profile, since `auto` is resolved before any database is open. */
export function personalNames(home: Home): string[] {
  try {
    const { settings } = JSON.parse(readFileSync(join(home.dir, "node.json"), "utf8"));
    return Object.keys(settings).flatMap(
      (key) => (settings[key] === "personal" && /^local\/(.+)/.exec(key)?.[1]) || [],
    );
  } catch {
    return [];
  }
}

export function saveProjects(home: Home, projects: readonly Project[]): void {
  createHome(home);
  writeWhole(fileOf(home), `${JSON.stringify({ version: 1, projects }, null, 2)}\n`);
}

/** From now on `auto` means `into` wherever it meant `from`. False if that is nowhere. */
export function renameProjects(home: Home, from: string, into: string): boolean {
  const projects = readProjects(home);
  const isRenamed = ({ workspace }: Project): boolean => foldName(workspace) === from;
  if (!projects.some(isRenamed)) return false;
  saveProjects(
    home,
    projects.map((project) => (isRenamed(project) ? { ...project, workspace: into } : project)),
  );
  return true;
}

/** Ways to tell that two are one project, surest first. A shared history is not enough: templates give that too. */
const SIGNS: readonly ((known: Project, seen: Repository) => boolean)[] = [
  (known, seen) => known.inode === seen.inode,
  (known, seen) => seen.remote !== null && [known.remote, known.gitDir].includes(seen.remote),
  (known, seen) => known.gitDir === seen.gitDir && (isKin(known, seen) || areBothBlank(known, seen)),
  (known, seen) => [known.name, known.workspace].map(foldName).includes(foldName(seen.name)) && isKin(known, seen),
];

function isKin(a: Repository, b: Repository): boolean {
  return a.roots.some((root) => b.roots.includes(root));
}

function areBothBlank(...both: Repository[]): boolean {
  return both.every(({ roots, remote }) => roots.length === 0 && remote === null);
}

/** A known project keeps its workspace. A name stays with the first that used it, and the next gets a suffix. */
export function workspaceFor(seen: Repository, projects: readonly Project[], personal: readonly string[]): string {
  for (const isSame of SIGNS) {
    const known = projects.find((project) => isSame(project, seen));
    if (known) return known.workspace;
  }
  const taken = [...projects.map(({ workspace }) => foldName(workspace)), ...personal];
  if (!taken.includes(foldName(seen.name))) return seen.name;
  return `${seen.name}-${hash("sha256", seen.remote ?? seen.roots[0] ?? seen.gitDir).slice(0, 6)}`;
}
