import { type ChildProcess, type StdioOptions, spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { isoTime } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import { excerpt } from "./markers.js";
import type { Artifact } from "./report.js";

export interface CommitQuery {
  root: string;
  folders: readonly string[];
  /** Default: git's own user, and the agent. If git has no user, anyone. */
  author: string | undefined;
  agent: string | undefined;
}

export interface Commits {
  artifacts: Artifact[];
  warnings: string[];
}

function gitOptions(root: string): { cwd: string; env: NodeJS.ProcessEnv; timeout: number; windowsHide: true } {
  // Inside a git hook, these name the hook's repository.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, GIT_COMMON_DIR, ...env } = process.env;
  // With no protocol allowed, a partial clone cannot fetch what it lacks.
  const offline = { GIT_ALLOW_PROTOCOL: "", GIT_NO_LAZY_FETCH: "1", GIT_LITERAL_PATHSPECS: "1" };
  return { cwd: root, env: { ...env, ...offline }, timeout: LIMITS.preflightGitMs, windowsHide: true };
}

function authorsOf({ root, author, agent }: CommitQuery): string[] {
  if (author !== undefined) return [author];
  const { stdout } = spawnSync("git", ["config", "--get-regexp", "^user\\.(name|email)$"], gitOptions(root));
  const settings = String(stdout ?? "").matchAll(/^(\S+) (.+)$/gm);
  const own = [...new Map([...settings].map(([, key, value = ""]) => [key, value])).values()];
  return own.length > 0 && agent !== undefined ? [...own, agent] : own;
}

/** Whole words of "Name <address>", so that "bob" is not "bobby". */
function authorFilter(name: string): string {
  return `--author=(^|[ <])${name.trim().replace(/[\\.[\]{}()*+?^$|]/g, "\\$&")}([ >@]|$)`;
}

async function collect(lister: ChildProcess, differ: ChildProcess): Promise<Commits> {
  const artifacts: Artifact[] = [];
  const ended = [lister, differ].map(
    (child) =>
      new Promise<string | undefined>((resolve) => {
        child.on("error", () => resolve("git cannot be run"));
        child.on("exit", (code, signal) => resolve(signal ? "git took too long" : code ? "git failed" : undefined));
      }),
  );
  for await (const line of createInterface({ input: differ.stdout as Readable })) {
    const [, hash, seconds, subject = ""] = /^([0-9a-f]{9})[0-9a-f]+ (\d{1,11}) (.*)/s.exec(line) ?? [];
    if (hash === undefined) continue;
    artifacts.push({ ref: hash, summary: excerpt(subject), kind: "commit", at: isoTime(Number(seconds) * 1000) });
    if (artifacts.length < LIMITS.preflightArtifacts) continue;
    for (const child of [lister, differ]) child.kill();
    return { artifacts, warnings: [] };
  }
  const failure = (await Promise.all(ended)).find(Boolean);
  return { artifacts, warnings: failure ? [`Commits may be missing: ${failure}.`] : [] };
}

/**
 * The author's latest commits under the folders. `git log -- folders` would compare the trees of everyone's commits,
 * so one process lists the author's and a second compares only those. Both run while the caller reads files.
 */
export function latestCommits(query: CommitQuery): Promise<Commits> {
  const git = (stdio: StdioOptions, ...args: string[]): ChildProcess =>
    spawn("git", args, { ...gitOptions(query.root), stdio });
  const filters = ["-i", "-E", ...authorsOf(query).map(authorFilter), `--max-count=${LIMITS.preflightCommits}`];
  const format = ["--root", "--relative", "-s", "--encoding=UTF-8", "--format=%H %ct %s"];
  const differ = git(["pipe", "pipe", "ignore"], "diff-tree", "--stdin", ...format, "--", ...query.folders);
  // --ignore-missing makes a repository with no commits an empty list.
  const stdio: StdioOptions = ["ignore", differ.pid ? differ.stdin : "ignore", "ignore"];
  const lister = git(stdio, "rev-list", "--ignore-missing", "--no-merges", ...filters, "HEAD", "--");
  differ.stdin?.destroy();
  return collect(lister, differ);
}
