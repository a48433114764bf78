#!/usr/bin/env node
// Starts the bundled command from V8's compiled code, which it keeps beside the bundle. Compiling is most of what a
// one-shot command costs, and Node 20 has no cache of its own. Where the folder is read-only, each run compiles.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Script } from "node:vm";

/** File names, set by the build. A command's own bundle may be in two halves: see scripts/build-halves.mjs. */
declare const WHOLE_BUNDLE: string;
declare const OWN_BUNDLES: Record<string, Record<string, string>>;

type Modules = Record<string, () => unknown>;

/** A cache holds the functions that had run when it was made, so the commands that agents wait for have their own. */
const OWN_CACHE = ["remember", "recall", "mcp", "brief", "preflight", "serve", "start", "prompt", "stop"];

/** Each takes milliseconds to load, and is imported by many more commands than use it. */
const LAZY = ["node:child_process", "node:crypto", "node:fs/promises", "node:timers/promises", "node:zlib"];

const halves = new Map(Object.entries(OWN_BUNDLES)).get(process.argv[2] ?? "") ?? { front: WHOLE_BUNDLE };
const use = process.argv.slice(2).find((word) => OWN_CACHE.includes(word)) ?? "other";
// Whichever bundle runs, this is its `import.meta.url`, and so names the build.
const buildUrl = pathToFileURL(join(__dirname, WHOLE_BUNDLE)).href;
const scripts = new Map<string, Modules>();
const imported = new Map<string, unknown>();

function readCache(file: string): Buffer | undefined {
  try {
    return readFileSync(file);
  } catch {
    return undefined;
  }
}

/** V8 trusts a cache's bytes, so the file must appear whole or not at all. */
function saveCache(file: string, script: Script): void {
  const draft = `${file}.${process.pid}`;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o755 });
    // Where the folder is read-only, this fails before the data is made.
    writeFileSync(draft, "", { mode: 0o644 });
    writeFileSync(draft, script.createCachedData(), { flush: true });
    renameSync(draft, file);
  } catch {
    if (existsSync(draft)) rmSync(draft);
  }
}

/** A run that used no node, as for a prompt that calls for no recall, has compiled too little. */
function isTypical(): boolean {
  const hasOpened = Object.keys(require.cache).some((file) => file.endsWith(".node"));
  return use === "other" || hasOpened || imported.has("node:net") || Boolean(process.env.FLEETMEM_URL);
}

function run(bundle: string): Modules {
  const filename = join(__dirname, bundle);
  const cacheFile = join(__dirname, ".cache", `${bundle}-${process.version}-${process.arch}-${use}`);
  const cachedData = readCache(cacheFile);
  const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    process.once("exit", (code) => code === 0 && isTypical() && saveCache(cacheFile, script));
  }
  const modules: Modules = script.runInThisContext()(load, buildUrl, {});
  scripts.set(bundle, modules);
  return modules;
}

function lazily(name: string): object {
  let builtin: Record<PropertyKey, unknown>;
  const get = (_: object, key: PropertyKey): unknown => {
    builtin ??= require(name);
    return builtin[key];
  };
  return new Proxy({}, { get });
}

function find(name: string): unknown {
  const [half = "", file = ""] = name.split("#");
  const bundle = halves[half];
  if (bundle) return (scripts.get(bundle) ?? run(bundle))[file]?.();
  return LAZY.includes(name) ? lazily(name) : require(name);
}

function load(name: string): unknown {
  if (!imported.has(name)) imported.set(name, find(name));
  return imported.get(name);
}

load("front#src/cli/main.ts");
