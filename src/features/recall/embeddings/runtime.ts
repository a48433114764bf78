import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { FleetmemError, messageOf } from "../../../errors.js";

const RUNTIME = "@huggingface/transformers";
const RUNTIME_VERSION = "^4.3.2";

/** The runtime's entry file: in `dir`, or beside fleetmem for those who installed it themselves. */
export function findRuntime(dir: string): string | undefined {
  for (const from of [join(dir, "package.json"), import.meta.url]) {
    try {
      return createRequire(from).resolve(RUNTIME);
    } catch {}
  }
  return undefined;
}

/** It takes half a gigabyte, so only those who ask for a local model get it. npm's progress goes to standard error. */
export async function installRuntime(dir: string): Promise<void> {
  mkdirSync(dir, { recursive: true });
  writeFileSync(
    join(dir, "package.json"),
    JSON.stringify({ private: true, dependencies: { [RUNTIME]: RUNTIME_VERSION } }),
  );
  // Its install scripts only fetch GPU libraries. The shell finds npm.cmd on Windows, and is given no user's text.
  const npm = spawn("npm install --ignore-scripts --no-audit --no-fund --no-global --prefix .", {
    cwd: dir,
    shell: true,
    stdio: ["ignore", 2, 2],
  });
  const failure = await once(npm, "close").then(
    ([code]) => (code === 0 ? undefined : `npm exited with ${code}`),
    messageOf,
  );
  if (failure) {
    throw new FleetmemError(
      "peer_unreachable",
      `Could not install ${RUNTIME} in ${dir}: ${failure}.`,
      "Check that npm is on the PATH and reaches its registry, then run the command again.",
    );
  }
}
