import { resolveWorkspace } from "../../call/projects/auto-workspace.js";
import { calling, command } from "../command.js";
import { renderWorkspaces } from "../output/fleet.js";
import { indent, lines, plural } from "../output/layout.js";
import { style } from "../output/terminal.js";

export const list = calling("workspaceList", {
  summary: "List the workspaces on this node",
  kind: "node",
  examples: ["workspace list"],
  render: ({ results }) => renderWorkspaces(results),
});

export const set = calling("workspaceSet", {
  summary: "Change a workspace's settings",
  kind: "write",
  args: { "<name>": "The workspace" },
  options: {
    "--local": "Keep it on this node",
    "--no-local": "Share it with the fleet, and fetch what the fleet has of it",
    "--governor <agent>": "Who may change any document, and resolves conflicts",
    "--decider <agent>": { help: 'Who records decisions; "" for anyone', field: "deciders", repeats: true },
  },
  examples: ["workspace set personal --local", "workspace set ops --decider architect --decider pm --agent lead"],
  render: ({ results, warnings = [] }) => lines(renderWorkspaces(results), warnings.map(style.yellow)),
});

export const merge = command({
  summary: "Move one workspace's records into another; a new name makes it a rename",
  kind: "node",
  args: { "<from>": "The workspace to empty", "<into>": 'Where its records go; "auto" is this repository\'s' },
  options: { "--dry-run": "Only say what would move" },
  examples: ["workspace merge north-pantry north-larder --dry-run", "workspace merge pantry auto"],
  async run(cli, { dryRun, ...typed }) {
    const named = (name: unknown): string => resolveWorkspace(String(name), process.cwd(), { home: cli.home });
    const [from, into] = [named(typed.from), named(typed.into)];
    const result = await cli.call("workspaceMerge", { from, into, dryRun }, { workspace: undefined });
    const { setupsNaming } = await import("../../setup/registered.js");
    return { ...result, into, setups: setupsNaming(cli.home, from, into) };
  },
  render: ({ moved, left, into, setups }, { dryRun }) =>
    lines(
      `${dryRun ? "Would move" : "Moved"} ${plural(moved, "record")} into ${into}.`,
      left.map(({ name, reason }) => style.yellow(`Not moved: ${name}. ${reason}`)),
      setups.length > 0 && "These clients still name the old workspace. Set them up again:",
      setups.map((line) => indent(line)),
    ),
});
