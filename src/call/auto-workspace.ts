import { execFileSync } from "node:child_process";
import { basename, dirname } from "node:path";
import { FleetmemError } from "../errors.js";

export const AUTO_WORKSPACE = "auto";

function git(dir: string, ...args: string[]): string {
  try {
    return execFileSync("git", ["-C", dir, ...args], { encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] }).trim();
  } catch {
    return "";
  }
}

/** "owner-repository", the same for every spelling of a remote, and never with its host or credentials. */
export function workspaceOfRemote(url: string): string {
  const path = /^(?:[a-z][a-z+]*:\/\/[^/]+\/|[^/:]{2,}:(?!\/\/))(.+)$/i.exec(url)?.[1];
  const segments = (path ?? url)
    .replace(/([\\/]?\.git)?[\\/]*$/i, "")
    .split(/[\\/]/)
    .filter(Boolean);
  // A remote on this disk is known by its last name alone, as the repository that it points to is.
  return (path ? segments : segments.slice(-1)).join("-").replace(/^~/, "");
}

/** Turns `auto` into a name that all clones and worktrees of the repository around `dir` share. */
export function resolveWorkspace(name: string, dir: string): string {
  if (name.trim().toLowerCase() !== AUTO_WORKSPACE) return name;
  const remotes = git(dir, "remote").split("\n");
  const remote = remotes.includes("origin") ? "origin" : remotes[0];
  const url = remote && git(dir, "config", "--get", `remote.${remote}.url`);
  if (url) return workspaceOfRemote(url);
  const gitDir = git(dir, "rev-parse", "--path-format=absolute", "--git-common-dir");
  if (gitDir) return basename(gitDir) === ".git" ? basename(dirname(gitDir)) : basename(gitDir, ".git");
  throw new FleetmemError(
    "identity_required",
    `The workspace "auto" is named after a git repository, and ${dir} is not in one.`,
    "Run this inside a repository, or name the workspace with --workspace.",
  );
}
