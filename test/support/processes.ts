import { onTestFinished } from "vitest";
import { CliHome, type Defer } from "../../scripts/fleet/home.js";
import { type RunOptions, startCli } from "../../scripts/fleet/processes.js";
import { tempDir } from "./nodes.js";

// The built command (`node scripts/build.mjs --no-types`), in real processes. Each is killed when its test ends, and
// has its own HOME and TMPDIR, and none of the FLEETMEM_ variables of the shell that runs the tests.

export { serveMesh } from "../../scripts/fleet/home.js";
export { CLI, cleanEnv } from "../../scripts/fleet/processes.js";
export { tempDir };

export const IDENTITY = {
  FLEETMEM_AGENT: "builder",
  FLEETMEM_WORKSPACE: "ops",
  FLEETMEM_SESSION: "run-1",
  FLEETMEM_SUBJECT: "staging",
};

/** `setup` downloads a model. Fetch refuses this port without dialling, so only the model lane gets one. */
const NO_MODELS = { HF_ENDPOINT: "http://127.0.0.1:9" };

/** Starts the command. `exited` gives `{code, signal, stdout, stderr, json}`, where `json` parses all of stdout. */
export function start(args: string[], options: RunOptions = {}) {
  const started = startCli(args, {
    ...options,
    env: { ...NO_MODELS, HOME: options.env?.HOME ?? tempDir(), TMPDIR: tempDir(), ...options.env },
  });
  onTestFinished(async () => void (await started.stop("SIGKILL")));
  return started;
}

export function run(args: string[], options: RunOptions = {}) {
  return start(args, { input: "", ...options }).exited;
}

/** A temporary home, and the command run on it as IDENTITY. Set a variable to undefined to take it away. */
export function testHome(env: RunOptions["env"] = {}, dir = tempDir(), cli?: string) {
  const defer: Defer = (cleanUp) => onTestFinished(async () => void (await cleanUp()));
  return new CliHome(dir, { HOME: tempDir(), TMPDIR: tempDir(), ...NO_MODELS, ...IDENTITY, ...env }, defer, cli);
}

export type TestHome = CliHome;
