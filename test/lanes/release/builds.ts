// The builds that are compared: this checkout's, and one of each earlier release, made from the repository's history.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { cleanEnv, type Json } from "../../../scripts/fleet/processes.js";

/** Oldest first. Every check in this folder runs against each. */
const RELEASE_COMMITS = ["5b7fda05c86cd76e6514ea6913ac6aaa8e88c870"];

const CHECKOUT = fileURLToPath(new URL("../../..", import.meta.url));
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "fleetmem-ci", "release");
const SQLITE = "node_modules/better-sqlite3";

export interface Build {
  name: string;
  /** The release's number. A script that is run on several releases gates a newer feature on it. */
  release: number;
  dir: string;
  cli: string;
}

function buildIn(dir: string, release: number, name = `release ${release}`): Build {
  return { name, release, dir, cli: join(dir, "dist", "cli.cjs") };
}

/** A cached build may borrow this checkout's packages, so it is good only for this checkout with these packages. */
function cacheOf(commit: string): string {
  const borrowed = [CHECKOUT, process.versions.modules, readFileSync(join(CHECKOUT, "package-lock.json"))].join("\n");
  return join(CACHE, `${commit.slice(0, 12)}-${createHash("sha256").update(borrowed).digest("hex").slice(0, 12)}`);
}

export const RELEASES = RELEASE_COMMITS.map((commit, index) => ({ ...buildIn(cacheOf(commit), index + 1), commit }));
export const CURRENT = buildIn(CHECKOUT, RELEASES.length + 1, "this build");

export function readJson(...path: string[]): Json {
  return JSON.parse(readFileSync(join(...path), "utf8"));
}

/** What `import "fleetmem"` gives, or with "./ai" what `import "fleetmem/ai"` does. */
export function importFrom({ dir }: Build, entry = "."): Promise<Json> {
  return import(pathToFileURL(join(dir, readJson(dir, "package.json").exports[entry].default)).href);
}

function run(cwd: string, program: string, ...args: string[]): void {
  execFileSync(program, args, { cwd, env: cleanEnv(), stdio: ["ignore", 2, 2] });
}

function unpack(commit: string, dir: string): void {
  try {
    run(CHECKOUT, "git", "archive", "--output", join(dir, "source.tar"), commit);
  } catch (cause) {
    throw new Error(`This clone lacks the commit ${commit}. In a shallow one, run \`git fetch --unshallow\`.`, {
      cause,
    });
  }
  run(dir, "tar", "-xf", "source.tar");
  rmSync(join(dir, "source.tar"));
}

function installPackages(dir: string): void {
  const [wanted, installed] = [dir, CHECKOUT].map((root) => readJson(root, "package-lock.json").packages);
  const agreeOn = (path: string) => path === "" || wanted[path].version === installed[path]?.version;
  if (Object.keys(wanted).every(agreeOn)) {
    symlinkSync(join(CHECKOUT, "node_modules"), join(dir, "node_modules"));
    return;
  }
  run(dir, "npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
  // Compiling SQLite takes minutes.
  const addon = join(SQLITE, "build", "Release", "better_sqlite3.node");
  if (agreeOn(SQLITE)) cpSync(join(CHECKOUT, addon), join(dir, addon));
  else run(dir, "npm", "rebuild", "better-sqlite3");
}

/** Builds the releases that are not in the cache. A folder there is whole, since it gets its name last. */
export function setup(): void {
  mkdirSync(CACHE, { recursive: true });
  for (const { commit, dir } of RELEASES.filter((release) => !existsSync(release.dir))) {
    const draft = mkdtempSync(`${dir}.partial-`);
    try {
      unpack(commit, draft);
      installPackages(draft);
      run(draft, process.execPath, "scripts/build.mjs");
      if (!existsSync(dir)) renameSync(draft, dir);
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  }
}
