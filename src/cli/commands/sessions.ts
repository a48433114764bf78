import type { Session } from "../../features/episodes/sessions.js";
import { command } from "../command.js";
import { indent, lines, plural, timestamp } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { ALSO } from "../parsing/options.js";

function renderSession({ session, agent, endedAt, turns, summary }: Session): string {
  return lines(
    `${style.cyan(session)}  ${style.dim(`by ${agent}, ${plural(turns, "turn")}, until ${timestamp(endedAt)}`)}`,
    indent(summary),
  );
}

export const sessions = command({
  summary: "List the latest sessions in this project, and where each stopped",
  kind: "read",
  options: {
    "--limit <count>": "How many (default: 10)",
    "--personal <workspace>": "Read this workspace too; the node's personal ones are read anyway",
    ...ALSO,
  },
  examples: ["sessions --workspace auto", "sessions --workspace ops --limit 3"],
  run: (cli, { personal = [], also = [], ...input }) =>
    cli.call("sessions", { ...input, also: [also, personal].flat() }),
  render: ({ results }) =>
    results.map(renderSession).join("\n\n") || "No sessions yet. `fleetmem setup CLIENT` turns on their capture.",
});
