#!/usr/bin/env node
// Starts the bundled command from V8's compiled code, which it keeps beside the bundle. Compiling is most of what a
// one-shot command costs, and Node 20 has no cache of its own. Where the folder is read-only, each run compiles.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Script } from "node:vm";

/** The bundle's file name, set by the build. It holds a hash of the code, since V8 compares only its length. */
declare const BUNDLE: string;

/** A cache holds the functions that had run when it was made, so the commands that agents wait for have their own. */
const OWN_CACHE = ["remember", "recall", "mcp", "brief", "preflight", "serve"];

const filename = join(__dirname, BUNDLE);
const use = process.argv.slice(2).find((word) => OWN_CACHE.includes(word)) ?? "other";
const cacheFile = join(__dirname, ".cache", `${BUNDLE}-${process.version}-${process.arch}-${use}`);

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

const cachedData = readCache();
const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
if (!cachedData || script.cachedDataRejected) process.once("exit", (code) => code === 0 && saveCache(script));
script.runInThisContext()(require, pathToFileURL(filename).href);
