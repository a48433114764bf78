#!/usr/bin/env node
// Starts the bundled command from V8's compiled code, which it keeps beside the bundle. Compiling is most of what a
// one-shot command costs, and Node 20 has no cache of its own. Where the folder is read-only, each run compiles.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Script } from "node:vm";

/** File names, set by the build. Each holds a hash of the code, since V8 compares only its length. */
declare const WHOLE_BUNDLE: string;
declare const OWN_BUNDLES: Record<string, string>;

/** A cache holds the functions that had run when it was made, so the commands that agents wait for have their own. */
const OWN_CACHE = ["remember", "recall", "mcp", "brief", "preflight", "serve", "start", "prompt", "stop"];

const bundle = new Map(Object.entries(OWN_BUNDLES)).get(process.argv[2] ?? "") ?? WHOLE_BUNDLE;
const filename = join(__dirname, bundle);
const use = process.argv.slice(2).find((word) => OWN_CACHE.includes(word)) ?? "other";
const cacheFile = join(__dirname, ".cache", `${bundle}-${process.version}-${process.arch}-${use}`);

function readCache(): Buffer | undefined {
  try {
    return readFileSync(cacheFile);
  } catch {
    return undefined;
  }
}

/** V8 trusts a cache's bytes, so the file must appear whole or not at all. */
function saveCache(script: Script): void {
  const draft = `${cacheFile}.${process.pid}`;
  try {
    mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o755 });
    writeFileSync(draft, script.createCachedData(), { flush: true, mode: 0o644 });
    renameSync(draft, cacheFile);
  } catch {
    if (existsSync(draft)) rmSync(draft);
  }
}

/** Each takes milliseconds to load, and is imported by many more commands than use it. */
const LAZY = ["node:child_process", "node:fs/promises", "node:timers/promises", "node:zlib"];

function requireLazily(name: string): unknown {
  return LAZY.includes(name) ? new Proxy({}, { get: (_, key) => require(name)[key] }) : require(name);
}

const cachedData = readCache();
const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
// A run that never opened the database, as for a prompt that calls for no recall, has compiled too little.
const isTypical = (): boolean => use === "other" || Object.keys(require.cache).some((file) => file.endsWith(".node"));
if (!cachedData || script.cachedDataRejected) {
  process.once("exit", (code) => code === 0 && (isTypical() || process.env.FLEETMEM_URL) && saveCache(script));
}
script.runInThisContext()(requireLazily, pathToFileURL(filename).href);
