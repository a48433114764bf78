import { spawnSync } from "node:child_process";
import { FleetmemError, messageOf } from "../errors.js";
import { LIMITS } from "../limits.js";

const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "fleetmem-setup", version: "1" } };
const MESSAGES = [
  { id: 1, method: "initialize", params: HELLO },
  { method: "notifications/initialized" },
  { id: 2, method: "tools/call", params: { name: "status", arguments: {} } },
];

function callStatus([command = "", ...args]: readonly string[], cwd: string): void {
  const { stdout, stderr, error } = spawnSync(command, args, {
    cwd,
    env: {},
    input: MESSAGES.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join(""),
    encoding: "utf8",
    timeout: LIMITS.setupProbeMs,
  });
  const answers = (stdout ?? "").split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  const answer = answers.find(({ id }) => id === 2);
  const text = answer?.result?.content?.[0]?.text;
  if (text && !answer.result.isError) return;
  throw new Error(text || answer?.error?.message || stderr?.trim() || error?.message || "It gave no answer.");
}

/** Starts a server with no environment, as the strictest client would, and throws unless its `status` tool answers. */
export function probe(argv: readonly string[], cwd: string): void {
  try {
    callStatus(argv, cwd);
  } catch (error) {
    throw new FleetmemError(
      "verify_failed",
      `The server was registered, but its first call failed. ${messageOf(error)}`,
      "Fix that and run setup again, or undo it with --remove.",
    );
  }
}
