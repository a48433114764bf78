import { onTestFinished } from "vitest";
import { type RunOptions, startCli, startServe } from "../../scripts/fleet/processes.js";
import { tempDir } from "./nodes.js";

// The built command (`node scripts/build.mjs --no-types`), in real processes. Each is killed when its test ends, and
// has a temporary HOME and none of the FLEETMEM_ variables of the shell that runs the tests.

export { CLI, cleanEnv } from "../../scripts/fleet/processes.js";
export { tempDir };

export const IDENTITY = {
  FLEETMEM_AGENT: "builder",
  FLEETMEM_WORKSPACE: "ops",
  FLEETMEM_SESSION: "run-1",
  FLEETMEM_SUBJECT: "staging",
};

/** Starts the command. `exited` gives `{code, signal, stdout, stderr, json}`, where `json` parses all of stdout. */
export function start(args: string[], options: RunOptions = {}) {
  const started = startCli(args, { ...options, env: { HOME: options.env?.HOME ?? tempDir(), ...options.env } });
  onTestFinished(async () => void (await started.stop("SIGKILL")));
  return started;
}

export function run(args: string[], options: RunOptions = {}) {
  return start(args, { input: "", ...options }).exited;
}

/** A temporary home, and the command run on it as IDENTITY. Set a variable to undefined to take it away. */
export function testHome(env: RunOptions["env"] = {}, dir = tempDir()) {
  const homeEnv = { HOME: tempDir(), FLEETMEM_HOME: dir, ...IDENTITY, ...env };
  const within = (options: RunOptions) => ({ ...options, env: { ...homeEnv, ...options.env } });
  const home = {
    dir,
    env: homeEnv,
    start: (args: string[], options: RunOptions = {}) => start(args, within(options)),
    run: (args: string[], options: RunOptions = {}) => run(args, within(options)),

    /** The result under --json. Throws if the command fails. */
    async json(...args: string[]) {
      const ran = await home.run([...args, "--json"]);
      if (ran.code !== 0) throw new Error(`fleetmem ${args.join(" ")} exited ${ran.code}: ${ran.stdout}${ran.stderr}`);
      return ran.json;
    },

    /** The error under --json, with its `exit` code. Throws if the command succeeds. */
    async error(...args: string[]) {
      const ran = await home.run([...args, "--json"]);
      if (ran.code === 0) throw new Error(`fleetmem ${args.join(" ")} succeeded: ${ran.stdout}`);
      return { ...ran.json.error, exit: ran.code };
    },

    /** `serve`, once it is ready: `{api, listen, fingerprint, stop(signal)}`. Both ports are free ones unless given. */
    async serve(...args: string[]) {
      const served = await startServe(args, { env: homeEnv });
      onTestFinished(async () => void (await served.stop("SIGKILL")));
      return served;
    },

    /** Joins the fleet of a home that is serving. */
    async join(hub: { json(...args: string[]): Promise<{ token: string }> }, name: string, ...invite: string[]) {
      return home.json("join", (await hub.json("invite", ...invite)).token, "--name", name);
    },
  };
  return home;
}

export type TestHome = ReturnType<typeof testHome>;
