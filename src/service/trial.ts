import { spawn } from "node:child_process";
import { once } from "node:events";
import { type ErrorBody, FleetmemError, isErrorCode } from "../errors.js";
import { LIMITS } from "../limits.js";

function errorIn(line: string): Partial<ErrorBody> | undefined {
  try {
    return JSON.parse(line).error;
  } catch {
    return {};
  }
}

/** Starts `serve` and stops it once it is ready, so that its own rules judge the flags. Returns why it did not start. */
export async function tryServe(
  node: string,
  words: string[],
  env: NodeJS.ProcessEnv,
): Promise<FleetmemError | undefined> {
  const child = spawn(node, [...words, "--json"], {
    env,
    stdio: ["ignore", "pipe", "pipe"],
    timeout: LIMITS.serviceWaitMs,
    killSignal: "SIGKILL",
    windowsHide: true,
  });
  let [printed, logged] = ["", ""];
  child.stderr.setEncoding("utf8").on("data", (text) => (logged += text));
  child.stdout.setEncoding("utf8").on("data", (text) => {
    printed += text;
    if (printed.includes("\n") && !child.killed) child.kill();
  });
  await once(child, "close");
  const error = errorIn(printed);
  if (!error) return undefined;
  const { code, message, hint, ...details } = error;
  if (isErrorCode(code)) return new FleetmemError(code, String(message), String(hint), details);
  const cause =
    logged
      .trim()
      .split("\n")
      .find((line) => /error/i.test(line)) ?? "it did not become ready";
  return new FleetmemError("service_failed", `\`serve\` did not start: ${cause}.`, "Run `fleetmem serve` to see why.", {
    reason: "start",
  });
}
