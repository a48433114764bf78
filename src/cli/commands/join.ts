import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { lines, plural } from "../output/layout.js";
import { describePolicy } from "../output/policy.js";
import { style } from "../output/terminal.js";

export const join = calling("join", {
  summary: "Join a fleet with an invite, keeping this node's data",
  kind: "node",
  args: { "<token>": { help: "What `fleetmem invite` printed", stdin: "text" } },
  options: {
    "--name <name>": "What the fleet calls this node (default: its host name)",
    "--keep-local <workspace>": { help: "A workspace that must not leave this node", repeats: true },
    "--new-fleet": "Leave the present fleet for the invite's, as after `refound`",
  },
  examples: ["join TOKEN --name laptop", "join - --keep-local personal < invite.txt"],
  render: (joined) =>
    lines(
      `Joined as ${style.bold(joined.name)} (${shortId(joined.fingerprint)}), through node ${shortId(joined.hub)}.`,
      `Sent ${plural(joined.pushed, "frame")} and received ${joined.pulled}.`,
      `Shared workspaces: ${joined.workspaces.join(", ") || "none yet"}.`,
      joined.local.length > 0 && `Kept on this node: ${joined.local.join(", ")}.`,
      joined.notices.map(style.yellow),
      `Offline policy for fresh reads: ${describePolicy(joined.policy)}. \`fleetmem policy set\` changes it.`,
      joined.warnings.map((warning) => style.yellow(`The first sync did not finish: ${warning}`)),
    ),
});
