import { mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { CliHome, type Defer } from "./home.js";
import type { RunOptions } from "./processes.js";

const POLL_MS = 100;
const PATIENCE_MS = 60_000;

export type NewHome = (name: string, env?: RunOptions["env"], cli?: string) => CliHome;

/** Gives `play` homes in a temporary folder. Their processes and the folder go when it ends, also on a signal. */
export async function onStage<Result>(play: (newHome: NewHome, defer: Defer) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), "fleetmem-stage-"));
  const cleanUps: (() => Promise<unknown>)[] = [];
  const clear = async (): Promise<void> => {
    while (cleanUps.length > 0) await Promise.allSettled(cleanUps.splice(0).map((cleanUp) => cleanUp()));
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  const leave = (signal: NodeJS.Signals): void =>
    void clear().then(() => process.exit(128 + constants.signals[signal]));
  const defer: Defer = (cleanUp) => cleanUps.push(cleanUp);
  process.once("SIGINT", leave).once("SIGTERM", leave);
  try {
    // A server that is killed leaves its socket in TMPDIR.
    return await play(
      (name, env, cli) => new CliHome(join(folder, name), { TMPDIR: folder, ...env }, defer, cli),
      defer,
    );
  } finally {
    await clear();
    process.off("SIGINT", leave).off("SIGTERM", leave);
  }
}

/** Whether the condition came to hold before the deadline. */
export async function eventually(timeoutMs: number, holds: () => Promise<boolean>): Promise<boolean> {
  const deadline = Date.now() + timeoutMs;
  while (!(await holds())) {
    if (Date.now() > deadline) return false;
    await pause(POLL_MS);
  }
  return true;
}

export async function waitFor(what: string, holds: () => Promise<boolean>, timeoutMs = PATIENCE_MS): Promise<void> {
  if (!(await eventually(timeoutMs, holds))) throw new Error(`Gave up waiting for ${what}.`);
}
