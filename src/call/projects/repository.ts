import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { checkoutAround, git } from "../../git.js";

/** What can be told of a repository without running git. */
export interface Sighting {
  gitDir: string;
  /** Stays when the folder is moved, and differs for another repository in its place. */
  inode: string;
  /** Changes when a remote does, and with the first commit. */
  stamp: string;
}

export interface Repository extends Sighting {
  /** What it is called by its remote, or else its folder. Every machine derives the same. */
  name: string;
  /** Its host and path, or for a remote on this disk that repository's `gitDir`. */
  remote: string | null;
  /** Its first commits. Empty before there is one, and in a shallow clone. */
  roots: string[];
}

const REMOTE = /^(?:[a-z][a-z+]*:\/\/(?:[^/]*@)?([^/:]*)[^/]*\/|(?:[^/:]*@)?([^/:]{2,}):(?!\/\/))(.+)$/i;

function partsOf(url: string): { host: string | undefined; segments: string[] } {
  const [, urlHost, scpHost, path] = REMOTE.exec(url) ?? [];
  const host = urlHost || scpHost;
  const segments = (host ? (path as string) : url)
    .replace(/([\\/]?\.git)?[\\/]*$/i, "")
    .split(/[\\/]/)
    .filter(Boolean);
  return { host, segments };
}

/** "owner-repository", the same for every spelling of a remote, and never with its host or credentials. */
export function workspaceOfRemote(url: string): string {
  const { host, segments } = partsOf(url);
  // A remote on this disk is known by its last name alone, as the repository that it points to is.
  return (host ? segments : segments.slice(-1)).join("-").replace(/^~/, "");
}

export function sightingOf(dir: string): Sighting | undefined {
  const gitDir = checkoutAround(dir)?.commonDir ?? git(dir, "rev-parse", "--path-format=absolute", "--git-common-dir");
  const config = gitDir && statSync(join(gitDir, "config"), { throwIfNoEntry: false });
  if (!config) return undefined;
  const { ino, birthtimeMs } = statSync(gitDir);
  return {
    gitDir,
    inode: `${ino}/${birthtimeMs}`,
    stamp: `${config.mtimeMs}/${existsSync(join(gitDir, "logs/HEAD"))}`,
  };
}

function placeOf(url: string, dir: string): string {
  const { host, segments } = partsOf(url);
  if (host) return [host, ...segments].join("/").toLowerCase();
  const path = resolve(dir, url.replace(/^file:\/\//, ""));
  return existsSync(join(path, ".git")) ? join(path, ".git") : path;
}

/** `roots` spares a walk through the whole history, where they are known. */
export function repositoryOf(dir: string, sighting: Sighting, roots: string[] = []): Repository {
  const { gitDir } = sighting;
  const remotes = git(dir, "remote").split("\n");
  const chosen = remotes.includes("origin") ? "origin" : remotes[0];
  const url = chosen && git(dir, "config", "--get", `remote.${chosen}.url`);
  const folder = basename(gitDir) === ".git" ? basename(dirname(gitDir)) : basename(gitDir, ".git");
  const isTold = roots.length > 0 || existsSync(join(gitDir, "shallow"));
  return {
    ...sighting,
    name: url ? workspaceOfRemote(url) : folder,
    remote: url ? placeOf(url, dirname(gitDir)) : null,
    roots: isTold ? roots : git(dir, "rev-list", "--max-parents=0", "HEAD").split("\n").filter(Boolean).slice(-4),
  };
}
