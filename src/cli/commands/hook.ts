import { FleetmemError } from "../../errors.js";
import { MOMENTS } from "../../hooks/formats.js";
import { command } from "../command.js";
import { HOOK_SWITCHES } from "../parsing/options.js";

export const hook = command({
  summary: "Run as a client's hook: brief a session, recall for a prompt, or store the turn that has ended",
  kind: "node",
  args: { "<moment>": "start, prompt or stop" },
  options: {
    "--client <client>": "claude-code, codex, gemini, cursor, vscode or opencode, whose JSON is on standard input",
    "--personal <workspace>": "Where episodes go (default: personal)",
    "--also <workspace>": { help: "A workspace that reads cover too", repeats: true, keepsAuto: true },
    "--budget <tokens>": "For the brief (default: 1900)",
    "--global": "Do nothing in a project that has hooks of its own",
    ...HOOK_SWITCHES,
  },
  examples: ["hook prompt --client claude-code --agent coder --workspace auto"],
  // To a client, exit code 2 means "block this prompt" or "do not stop".
  neverFails: true,
  async run(cli, input) {
    const moment = MOMENTS.find((known) => known === input.moment);
    if (!moment) {
      throw new FleetmemError("invalid_input", `"${input.moment}" is not a hook.`, "Use start, prompt or stop.");
    }
    await (await import("../steps/hook.js")).runHook(cli, moment, {
      client: String(input.client ?? "")
        .trim()
        .toLowerCase(),
      personal: input.personal as string | undefined,
      also: (input.also ?? []) as string[],
      origin: input.global ? "global" : "project",
      capture: input.capture !== false,
      promptRecall: input.promptRecall !== false,
      reminder: input.reminder !== false,
      brief: { budget: input.budget },
    });
    return undefined;
  },
});
