import { execFile } from "node:child_process";
import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Checkout } from "../git.js";
import { LIMITS } from "../limits.js";

/** File times come from a coarser clock. */
const CLOCK_LAG_MS = 20;

/** Nothing, if git is missing or slow. It takes no lock, so it is never in the way of the user's own. */
function entriesOf(top: string, ...args: string[]): Promise<string[]> {
  return new Promise((resolve) => {
    const options = { cwd: top, timeout: LIMITS.hookGitMs, windowsHide: true };
    execFile("git", ["--no-optional-locks", ...args, "-z"], options, (_, stdout) =>
      resolve(stdout.split("\0").slice(0, -1).filter(Boolean)),
    );
  });
}

/** For a file that is gone, that of the nearest folder that is left. */
function changedAt(path: string): number {
  try {
    return lstatSync(path).ctimeMs;
  } catch {
    return dirname(path) === path ? 0 : changedAt(dirname(path));
  }
}

/** The files that were edited or committed since then, by any means. Without a time: all that differ from the last commit. */
export async function changedFiles({ top, gitDir }: Checkout, sinceMs: number | undefined): Promise<string[]> {
  const isRecent = (path: string): boolean => sinceMs === undefined || changedAt(path) >= sinceMs - CLOCK_LAG_MS;
  const hasCommitted = sinceMs !== undefined && isRecent(join(gitDir, "logs/HEAD"));
  const [edited, committed] = await Promise.all([
    entriesOf(top, "status", "--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"),
    hasCommitted
      ? entriesOf(top, "log", "-20", `--since=@${Math.floor(sinceMs / 1000)}`, "--name-only", "--format=")
      : [],
  ]);
  return [...edited.map((entry) => entry.slice(3)).filter((file) => isRecent(join(top, file))), ...committed];
}
