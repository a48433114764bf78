import type { Access } from "../../fleet/grant.js";
import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { table } from "../layout.js";
import { style } from "../terminal.js";

function renderAccess({ workspaces, write, agents, admin }: Access): string {
  const where = workspaces?.join(", ") ?? "all workspaces";
  return `${admin ? "admin, " : ""}${write ? "writes" : "reads"} ${where}${write && agents ? ` as ${agents.join(", ")}` : ""}`;
}

export const members = calling("members", {
  summary: "List the fleet's nodes and what each may do",
  kind: "node",
  examples: ["members"],
  render: ({ results }) =>
    table(
      results.map(({ name, fingerprint, admitted, access }) => [
        name,
        shortId(fingerprint),
        admitted ? [...new Set(access.map(renderAccess))].join("; ") : style.red("shut out"),
      ]),
      ["NODE", "KEY", "GRANT"],
    ),
});
