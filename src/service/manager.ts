import { spawnSync } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { FleetmemError, systemCodeOf } from "../errors.js";
import { LIMITS } from "../limits.js";

/** One home's service. */
export interface Service {
  /** Letters, digits and hyphens, so that it is safe in any command or file name. */
  name: string;
  home: string;
}

export interface Launch {
  node: string;
  /** A private script that sets the variables which may be secret. */
  preload: string | undefined;
  /** The command's script, then its arguments. */
  words: string[];
  /** Variables that Node reads before any script runs. None is secret. */
  env: Record<string, string>;
}

/** A system's way to keep a user's program running. */
export interface Manager {
  name: "systemd" | "launchd" | "schtasks";
  /** The file that defines the service. */
  fileOf(service: Service): string;
  /** Throws, with a way forward, unless the manager answers for this user. */
  require(): void;
  /** Writes the definition, and starts the stopped service from it. Returns what its user should know. */
  install(service: Service, launch: Launch): string[];
  start(service: Service): void;
  /** Returns once it has ended. It may not have been running. */
  stop(service: Service): Promise<void>;
  /** Takes away a stopped service and its definition. */
  remove(service: Service): void;
  isRunning(service: Service): boolean;
  /** A command that shows its log, if it has one. */
  logsOf(service: Service): string | null;
}

/** Stands in each definition. A file without it is the user's own. */
export const SIGNATURE = "Written by fleetmem service install";

export function argvOf({ node, preload, words }: Launch): string[] {
  return [node, ...(preload ? ["--require", preload] : []), ...words];
}

export interface Answer {
  ok: boolean;
  output: string;
  /** Why it failed. */
  cause: string;
}

export function ask(program: string, ...args: string[]): Answer {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
    timeout: LIMITS.serviceCommandMs,
    windowsHide: true,
  });
  const unstarted = systemCodeOf(error) === "ENOENT" ? `${program} is not on the PATH` : error?.message;
  const cause = unstarted ?? (stderr.trim() || stdout.trim() || `exit code ${status}`);
  return { ok: status === 0, output: stdout ?? "", cause: cause.replace(/\s+/g, " ").replace(/\.$/, "") };
}

export function tell(program: string, ...args: string[]): void {
  const { ok, cause } = ask(program, ...args);
  if (ok) return;
  throw new FleetmemError(
    "service_failed",
    `\`${[program, ...args].join(" ")}\` failed: ${cause}.`,
    "Mend that, and run the command again. `fleetmem service status` shows what is installed.",
    { reason: "manager" },
  );
}

/** `cause` is what the manager answered when it was told to stop the service. */
export async function untilStopped(isThere: () => boolean, cause: string): Promise<void> {
  for (let waitedMs = 0; isThere(); waitedMs += LIMITS.servicePollMs) {
    if (waitedMs >= LIMITS.serviceWaitMs) {
      const hint = "End its process, then run the command again.";
      throw new FleetmemError("service_failed", `The service did not stop (${cause}).`, hint, { reason: "manager" });
    }
    await delay(LIMITS.servicePollMs);
  }
}

export function noManager(message: string, advice: string): FleetmemError {
  const anywhere = "In a container, make `fleetmem serve` its command, and give the container a restart policy.";
  return new FleetmemError("service_failed", message, `${advice} ${anywhere}`, { reason: "no_manager" });
}
