import type { TokenReport } from "../../features/fleet/operations/tokens.js";
import { calling } from "../command.js";
import { table, timestamp } from "../output/layout.js";

function accessOf({ readOnly, workspaces, about, role }: TokenReport): string {
  const dashboard = role && `the dashboard (${role === "operator" ? "a session" : "an unused link"})`;
  const where = dashboard ?? workspaces?.join(", ") ?? "all workspaces";
  return `${readOnly ? "reads" : "reads and writes"} ${where}${about === null ? "" : `, about "${about}" only`}`;
}

export const tokenCreate = calling("tokenCreate", {
  summary: "Make a bearer token for this node's HTTP API",
  kind: "node",
  options: {
    "--agent <name>": "The agent that its bearer acts as (FLEETMEM_AGENT)",
    "--workspace <name>": {
      help: "A workspace that it may use (default: all but personal ones)",
      field: "workspaces",
      repeats: true,
    },
    "--read-only": "Refuse its writes",
    "--about <subject>": "Confine it to memories about one subject",
    "--expires <duration>": "End it after this long, such as 30d (default: never)",
    "--rate <count>": "Allow this many requests a second",
  },
  examples: [
    "token create --agent ci --workspace ops --expires 30d",
    "token create --agent assistant --workspace app --about customer-1042 --rate 20",
  ],
  render(made, _, { out }) {
    out.note(`Token ${made.id} acts as ${made.agent}, and ${accessOf(made)}. It is shown only this once.`);
    return made.token;
  },
});

export const tokenList = calling("tokenList", {
  summary: "List this node's API tokens",
  kind: "node",
  examples: ["token list"],
  render: ({ results }) =>
    results.length === 0
      ? "No tokens. Make one with `fleetmem token create --agent NAME`."
      : table(
          results.map((token) => [token.id, token.agent, accessOf(token), timestamp(token.expiresAt ?? "never")]),
          ["ID", "AGENT", "ACCESS", "EXPIRES"],
        ),
});

export const tokenRevoke = calling("tokenRevoke", {
  summary: "Revoke an API token",
  kind: "node",
  args: { "<id>": { help: "Its id from `token list`, or the token itself", stdin: "text" } },
  examples: ["token revoke 3f9c2a71b04d"],
  render: ({ id, agent }) => `Revoked token ${id} of ${agent}.`,
});
