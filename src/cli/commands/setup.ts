import { FleetmemError, messageOf } from "../../errors.js";
import type { SetupResult } from "../../setup/setup.js";
import type { Cli } from "../cli.js";
import { command } from "../command.js";
import { indent, lines, table } from "../output/layout.js";
import { style } from "../output/terminal.js";

function headline({ client, dryRun, command, files }: SetupResult): string {
  if (dryRun) return "A dry run: nothing was written. This is what would change.";
  if (command) return `fleetmem is set up for ${client}. The server started and answered a call.`;
  return files.some(({ action }) => action !== "unchanged")
    ? `fleetmem is removed from ${client}. Your memories are kept.`
    : "fleetmem is not in these files. Give the --dir or --global that setup was given.";
}

/** The client works without the model, so a failure is only a note. */
async function turnOnEmbeddings(cli: Cli): Promise<string> {
  try {
    const { provider, model } = await cli.call("embeddingsOn", { unlessChosen: true });
    return provider === "none"
      ? "Embeddings stay off, as they were set."
      : `Recall also goes by meaning, with ${model}.`;
  } catch (error) {
    return `Recall goes by words alone until \`fleetmem embeddings on\` works. ${messageOf(error)}`;
  }
}

export const setup = command({
  summary: "Give an AI client this memory: register the MCP server and a start-of-session hook",
  kind: "node",
  args: { "<client>": "claude-code, claude-desktop, cursor, vscode, codex, gemini or opencode" },
  options: {
    "--agent <name>": "Who the client acts as (FLEETMEM_AGENT)",
    "--workspace <name>": {
      help: 'Where; "auto" names it after the git repository (FLEETMEM_WORKSPACE)',
      keepsAuto: true,
    },
    "--also <workspace>": { help: "A workspace that reads cover too", repeats: true, keepsAuto: true },
    "--user <name>": 'Who "the user" is, as a subject',
    "--dir <project>": "The project to set up (default: the working directory)",
    "--global": "Set up all projects, in your own settings",
    "--no-embeddings": "Do not turn on the local model (a download of 23 MB) that lets recall go by meaning",
    "--dry-run": "Show what would change, and write nothing",
    "--remove": "Take out what setup added",
  },
  examples: [
    "setup claude-code --agent coder --workspace auto",
    "setup claude-desktop --agent assistant --workspace personal --user Dana",
    "setup cursor --global --agent coder --workspace auto --also personal",
    "setup claude-code --remove",
  ],
  async run(cli, { client, remove, embeddings, ...typed }) {
    if (!remove && process.env.FLEETMEM_URL && !cli.flags.home) {
      throw new FleetmemError(
        "invalid_input",
        "FLEETMEM_URL is set, but setup registers a node on this machine and writes no token into settings.",
        "Give --home for a local node, or point the client at that server's /mcp.",
      );
    }
    const { register, unregister } = await import("../../setup/setup.js");
    const options = { ...cli.caller, ...typed, client: String(client), home: cli.home, script: process.argv[1] ?? "" };
    if (remove) return unregister(options);
    const result = register(options);
    if (!result.dryRun && embeddings !== false && !cli.caller.local) result.notes.unshift(await turnOnEmbeddings(cli));
    return result;
  },
  render: (result) =>
    lines(
      style.bold(headline(result)),
      indent(table(result.files.map(({ action, path }) => [action, path]))),
      result.dryRun && result.command && `Server: ${result.command.join(" ")}`,
      result.dryRun && result.hook && `Hook: ${result.hook}`,
      result.notes,
    ),
});
