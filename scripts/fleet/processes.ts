// Runs the built command in real processes, for the demo, the scenario and the tests.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { fileURLToPath, pathToFileURL } from "node:url";

export const CLI = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));

/** The built library that is beside a build's command, with the source's types. */
export function libraryOf(cli = CLI): Promise<typeof import("../../src/index.js")> {
  return import(new URL("index.js", pathToFileURL(cli)).href);
}

// biome-ignore lint/suspicious/noExplicitAny: it is whatever a process printed
export type Json = any;

export interface RunOptions {
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** All of standard input. Without it, standard input stays open. */
  input?: string | Buffer;
  /** A program that runs the command, such as `["prlimit", "--fsize=65536"]`. */
  through?: string[];
  /** Another build's `cli.cjs`. */
  cli?: string;
}

export interface Ran {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  /** All of standard output, parsed. */
  readonly json: Json;
}

export interface Started {
  child: ChildProcessWithoutNullStreams;
  /** What it has printed so far. */
  output: { stdout: string; stderr: string };
  exited: Promise<Ran>;
  stop(signal?: NodeJS.Signals): Promise<Ran>;
}

export interface Served extends Started {
  api: string;
  listen: string;
  fingerprint: string;
  advertise: string;
}

/** This process's environment without what would steer fleetmem, and with `extra` laid over it. */
export function cleanEnv(extra: RunOptions["env"] = {}): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(FLEETMEM_|npm_|FORCE_COLOR$)/.test(name));
  const merged = Object.entries({ ...Object.fromEntries(inherited), ...extra });
  return Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

export function startCli(args: readonly string[], options: RunOptions = {}): Started {
  const { env, cwd, input, through = [], cli = CLI } = options;
  const [program = "", ...words] = [...through, process.execPath, cli, ...args];
  const child = spawn(program, words, { env: cleanEnv(env), cwd });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] += text;
    });
  }
  // A command may exit before it has read all that it was given.
  child.stdin.on("error", () => {});
  if (input !== undefined) child.stdin.end(input);
  const exited = new Promise<Ran>((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      const json = { get: () => JSON.parse(output.stdout) };
      resolve(Object.defineProperty({ code, signal, ...output } as Ran, "json", json));
    });
  });
  const stop = (signal: NodeJS.Signals = "SIGTERM"): Promise<Ran> => {
    child.kill(signal);
    return exited;
  };
  return { child, output, exited, stop };
}

/** Starts `serve`, on free loopback ports unless `args` name others, and waits for its ready line. */
export async function startServe(args: readonly string[], start: (words: string[]) => Started): Promise<Served> {
  const ports = ["--api", "--listen"].flatMap((flag) => (args.includes(flag) ? [] : [flag, "127.0.0.1:0"]));
  const started = start(["serve", "--json", ...ports, ...args]);
  const { child, output, exited } = started;
  await Promise.race([
    exited,
    new Promise((resolve) => child.stdout.on("data", () => output.stdout.includes("\n") && resolve(undefined))),
  ]);
  const ready = JSON.parse(output.stdout || "{}");
  if (!ready.fingerprint) throw new Error(`serve did not start: ${output.stdout}${output.stderr}`);
  return { ...ready, ...started };
}
