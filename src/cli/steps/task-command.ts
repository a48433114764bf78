import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { FleetmemError, messageOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { masked } from "../../records/secrets/mask.js";

export interface Exit {
  /** Undefined if it succeeded. */
  failure: string | undefined;
  /** The ends of its two outputs, with credentials masked. */
  stdout: string;
  stderr: string;
}

export interface Running {
  exit: Promise<Exit>;
  /** Asks it, and all that it started, to stop. What is left after `graceMs` is killed. */
  stop(graceMs: number): void;
}

/** How long its output is still read after it has ended, since what it started may keep the pipes open. */
const DRAIN_MS = 200;

function tailOf(stream: Readable, echo: NodeJS.WriteStream): () => string {
  let tail = "";
  // More is kept than is stored, so that a credential is still whole when it is masked.
  stream.setEncoding("utf8").on("data", (chunk) => (tail = (tail + chunk).slice(-2 * LIMITS.commandOutputChars)));
  // A reader that has left, as `head` does, must not stop the work.
  const drain = (): void => void stream.unpipe(echo).resume();
  stream.on("close", () => echo.off("error", drain)).pipe(echo.on("error", drain), { end: false });
  return () => masked(tail).slice(-LIMITS.commandOutputChars).toWellFormed().trim();
}

/** Starts a task's command, with no shell, and passes its output on. */
export function startCommand(
  [program = "", ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  out: NodeJS.WriteStream,
): Running {
  const hasGroups = process.platform !== "win32";
  const child = spawn(program, args, { env, detached: hasGroups, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr] = [tailOf(child.stdout, out), tailOf(child.stderr, process.stderr)];
  const signal = (name: NodeJS.Signals): void => {
    try {
      if (child.pid) process.kill(hasGroups ? -child.pid : child.pid, name);
    } catch {
      // It has ended already.
    }
  };
  let killer: NodeJS.Timeout | undefined;
  const exit = new Promise<Exit>((resolve, reject) => {
    child.on("error", (error) => {
      const hint = "Name a program after `--`. For a shell's syntax, use `-- sh -c '…'`.";
      reject(new FleetmemError("invalid_input", `The command cannot be started: ${messageOf(error)}.`, hint));
    });
    child.on("exit", () => {
      if (killer) signal("SIGKILL");
      clearTimeout(killer);
      setTimeout(() => [child.stdout, child.stderr].map((stream) => stream.destroy()), DRAIN_MS).unref();
    });
    child.on("close", (code, name) => {
      const failure = code === 0 ? undefined : `The command ${name ? `was ended by ${name}` : `exited with ${code}`}.`;
      resolve({ failure, stdout: stdout(), stderr: stderr() });
    });
  });
  const stop = (graceMs: number): void => {
    if (killer || child.exitCode !== null || child.signalCode !== null) return;
    signal("SIGTERM");
    killer = setTimeout(() => signal("SIGKILL"), graceMs);
  };
  return { exit, stop };
}
