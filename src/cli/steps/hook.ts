import { setTimeout } from "node:timers/promises";
import { asFleetmemError, FleetmemError } from "../../errors.js";
import { tokensOf } from "../../features/recall/budget.js";
import { LIMITS } from "../../limits.js";
import { fitBrief } from "../../workflows/preflight/brief.js";
import { excerpt } from "../../workflows/preflight/markers.js";
import type { Cli } from "../cli.js";
import { printable, printableJson } from "../output/terminal.js";
import type { Input } from "../parsing/declaration.js";
import { readStdin } from "../parsing/stdin.js";

type Envelope = (context: string) => object;

const nested: Envelope = (additionalContext) => ({
  hookSpecificOutput: { hookEventName: "SessionStart", additionalContext },
});

const ENVELOPES = new Map<string, Envelope>([
  ["claude-code", nested],
  ["codex", nested],
  ["gemini", nested],
  ["cursor", (context) => ({ additional_context: context })],
]);

/** Some clients start a hook elsewhere, and name the project in its input. A client may also send none. */
async function enterProject(): Promise<void> {
  if (process.stdin.isTTY) return;
  try {
    const input = JSON.parse(await Promise.race([readStdin(), setTimeout(LIMITS.hookInputMs, "{}")]));
    process.chdir(input.cwd ?? input.workspace_roots?.[0] ?? ".");
  } catch {
    // The working directory is then the best guess.
  }
}

function bytesOf(wrap: Envelope, text: string): number {
  return Buffer.byteLength(`${printableJson(wrap(printable(text)))}\n`);
}

async function briefText(cli: Cli, input: Input, wrap: Envelope): Promise<string> {
  const brief = await cli.call("brief", input);
  let { text } = brief;
  // Escapes make the printed bytes more than the budget counted.
  for (let budget = tokensOf(text); bytesOf(wrap, text) > LIMITS.hookBytes; ) {
    budget = Math.floor(Math.min(budget, tokensOf(text)) * (LIMITS.hookBytes / bytesOf(wrap, text)));
    text = fitBrief({ ...brief, budget }).text;
  }
  return text;
}

async function contextOf(cli: Cli, input: Input, wrap: Envelope): Promise<string> {
  try {
    return await briefText(cli, input, wrap);
  } catch (error) {
    const { message, hint } = asFleetmemError(error);
    const failure = `Shared memory (fleetmem) could not be read for this session. ${excerpt(message)} ${excerpt(hint)}`;
    const { dir, author } = input;
    const preflight = await cli.call("preflight", { dir, author }, { workspace: undefined }).catch(() => undefined);
    const both = `${preflight?.text}\n\n${failure}`;
    return preflight && bytesOf(wrap, both) <= LIMITS.hookBytes ? both : failure;
  }
}

/** Prints the brief as a client's start-of-session hook. A failure becomes a fact in it, and the exit code stays 0. */
export async function runHook(cli: Cli, client: string, input: Input): Promise<void> {
  const wrap = ENVELOPES.get(client.trim().toLowerCase());
  if (!wrap) {
    throw new FleetmemError(
      "invalid_input",
      `"${client}" is not a client with a start-of-session hook.`,
      `Use one of: ${[...ENVELOPES.keys()].join(", ")}.`,
    );
  }
  await enterProject();
  const late = setTimeout(LIMITS.hookMs, "Shared memory (fleetmem) did not answer in time for this session's brief.");
  cli.out.json(wrap(printable(await Promise.race([contextOf(cli, input, wrap), late]))));
}
