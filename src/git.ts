import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";

/** A working tree. Hooks run on every prompt, so this is read from git's files, with no process. */
export interface Checkout {
  top: string;
  /** Its own folder of git's files, and the one that all worktrees of the repository share. */
  gitDir: string;
  commonDir: string;
}

const GIT_MS = 10_000;

/** What git prints, or "" if it fails or is not installed. */
export function git(dir: string, ...args: string[]): string {
  try {
    const options = { encoding: "utf8", timeout: GIT_MS, windowsHide: true } as const;
    return execFileSync("git", ["-C", dir, ...args], { ...options, stdio: ["ignore", "pipe", "ignore"] }).trim();
  } catch {
    return "";
  }
}

function lineOf(file: string): string {
  try {
    return readFileSync(file, "utf8").trim();
  } catch {
    return "";
  }
}

export function checkoutAround(dir: string): Checkout | undefined {
  const top = resolve(dir);
  const entry = join(top, ".git");
  const found = statSync(entry, { throwIfNoEntry: false });
  if (!found) return dirname(top) === top ? undefined : checkoutAround(dirname(top));
  const gitDir = found.isFile() ? resolve(top, lineOf(entry).replace(/^gitdir:\s*/, "")) : entry;
  return { top, gitDir, commonDir: found.isFile() ? resolve(gitDir, lineOf(join(gitDir, "commondir"))) : gitDir };
}

/** Undefined on a detached head. A repository with a reftable has a dummy in that file. */
export function branchOf({ top, gitDir }: Checkout): string | undefined {
  const branch = /^ref: refs\/heads\/(.+)$/.exec(lineOf(join(gitDir, "HEAD")))?.[1];
  return branch === ".invalid" ? git(top, "branch", "--show-current") || undefined : branch;
}

/** The top of the repository's main working tree. A bare repository or a submodule has none of another name. */
export function mainTopOf({ top, commonDir }: Checkout): string {
  return basename(commonDir) === ".git" ? dirname(commonDir) : top;
}

/** The same folder in each of the repository's other worktrees. */
export function worktreesOf(dir: string): string[] {
  const own = checkoutAround(dir)?.top ?? dir;
  const tops = git(dir, "worktree", "list", "--porcelain").match(/(?<=^worktree ).+/gm) ?? [];
  return tops.filter((top) => resolve(top) !== own).map((top) => resolve(top, relative(own, dir)));
}
