import { spawnSync } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { FleetmemError, systemCodeOf } from "../errors.js";
import { LIMITS } from "../limits.js";

export interface Outcome {
  ok: boolean;
  output: string;
  /** Why it failed. */
  cause: string;
}

export function tryRun(program: string, ...args: string[]): Outcome {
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

export function mustRun(program: string, ...args: string[]): void {
  const { ok, cause } = tryRun(program, ...args);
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
