import { calling } from "../command.js";
import { renderWorkspaces } from "../output/fleet.js";
import { lines } from "../output/layout.js";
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
