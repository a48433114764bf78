import { existsSync } from "node:fs";
import type { OutputOf } from "../../catalog.js";
import { FleetmemError, messageOf } from "../../errors.js";
import { DAY_MS, LIMITS } from "../../limits.js";
import { workspaceName } from "../../names.js";
import type { SetupOptions, SetupResult } from "../../setup/setup.js";
import { locateHome } from "../../store/home.js";
import type { Cli } from "../cli.js";
import { command } from "../command.js";
import { indent, lines, table } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { HOOK_SWITCHES } from "../parsing/options.js";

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

/** A dry run makes no home. One that cannot be opened is left for the trial of the server to report. */
async function personalOf(cli: Cli, name: string | undefined, dryRun: boolean): Promise<OutputOf<"workspacePersonal">> {
  const assumed = { name: workspaceName(name ?? "personal") };
  if (dryRun && !existsSync(locateHome(cli.home).databaseFile)) return assumed;
  try {
    return await cli.call("workspacePersonal", { name, dryRun });
  } catch (error) {
    if (error instanceof FleetmemError && error.code === "storage_failed") return assumed;
    throw error;
  }
}

function whatIsStored(result: SetupResult & { workspace: string; personal: string }, options: SetupOptions): string[] {
  const { workspace, personal, hook } = result;
  const days = LIMITS.episodeLifeMs / DAY_MS;
  const where = workspace === "auto" ? "each repository's workspace" : `the workspace "${workspace}"`;
  const parts = [
    options.capture !== false &&
      `Each turn's prompt, answer, branch and changed files go there too, for ${days} days, with credentials masked (--no-capture).`,
    options.promptRecall !== false &&
      result.client !== "vscode" &&
      "A prompt brings up to three memories that clearly bear on it (--no-prompt-recall).",
    options.reminder !== false &&
      "Once a session, the agent may be asked to remember what it has learnt (--no-reminder).",
  ].flatMap((line) => (hook && line) || []);
  return [
    `Everything is stored in ${locateHome(options.home).dir}.`,
    ...(workspace === personal
      ? []
      : [`What the agent remembers goes to ${where}, which any fleet that you join shares.`]),
    `What it files under you, the user, goes to the workspace "${personal}", which is never shared.`,
    ...parts,
    ...(parts.length > 0 ? ["To turn some of these off, run setup again with all of their flags."] : []),
  ];
}

export const setup = command({
  summary: "Give an AI client this memory: register the MCP server, and hooks that recall and capture by themselves",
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
    "--personal <workspace>": "Where episodes and memories about you go; it never leaves you (default: personal)",
    "--dir <project>": "The project to set up (default: the working directory)",
    "--global": "Set up all projects, in your own settings",
    ...HOOK_SWITCHES,
    "--no-embeddings": "Do not turn on the local model (a download of 23 MB) that lets recall go by meaning",
    "--dry-run": "Show what would change, and write nothing",
    "--remove": "Take out what setup added",
  },
  examples: [
    "setup claude-code --agent coder --workspace auto",
    "setup claude-desktop --agent assistant --workspace personal --user Dana",
    "setup cursor --global --agent coder --workspace auto --no-reminder",
    "setup claude-code --remove",
  ],
  async run(cli, { client, remove, embeddings, personal, ...typed }) {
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
    const { transcriptNotes } = await import("../../setup/transcripts.js");
    const converted: string[] = [];
    const result = await register(options, async () => {
      const { name, hadRecords } = await personalOf(cli, personal as string | undefined, typed.dryRun === true);
      if (hadRecords)
        converted.push(`"${name}" was in use, and is personal from now on. Only tokens that name it reach it.`);
      return name;
    });
    if (!result.dryRun && embeddings !== false && !cli.caller.local) result.notes.unshift(await turnOnEmbeddings(cli));
    return {
      ...result,
      notes: [...whatIsStored(result, options), ...converted, ...result.notes, ...transcriptNotes(result.client)],
    };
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
