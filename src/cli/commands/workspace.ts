import { calling } from "../command.js";
import { renderWorkspaces } from "../fleet-text.js";

export const list = calling("workspaceList", {
  summary: "List the workspaces on this node",
  kind: "node",
  examples: ["workspace list"],
  render: ({ results }) => renderWorkspaces(results),
});

export const set = calling("workspaceSet", {
  summary: "Change a workspace's settings",
  kind: "node",
  args: { "<name>": "The workspace" },
  options: {
    "--local": "Keep it on this node",
    "--no-local": "Share it with the fleet",
  },
  examples: ["workspace set personal --local"],
  render: ({ results }) => renderWorkspaces(results),
});
