import type { ObligationReport } from "../../features/guard/operations/obligations.js";
import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { ago, indent, lines, oneLine, plural, table } from "../output/layout.js";
import { style } from "../output/terminal.js";

const CHANGES_SHOWN = 10;
const STATE_STYLE = { diverged: style.red, pending: style.yellow, closed: style.dim };

function renderObligation(obligation: ObligationReport): string {
  const { id, state, purpose, agent, workspace, at, reads, changes, note } = obligation;
  const about = [`${agent ?? "no agent"} in ${workspace}`, ago(at), reads > 1 && plural(reads, "read")].filter(Boolean);
  const rows = changes
    .slice(0, CHANGES_SHOWN)
    .map(({ change, kind, id: record, name }) => [change, kind ?? "record", shortId(record), name ?? ""]);
  const details = lines(
    rows.length > 0 && table(rows),
    changes.length > rows.length && `… and ${changes.length - rows.length} more; --json lists them`,
    state === "closed" && (note === null ? "Nothing had changed." : `Note: ${oneLine(note)}`),
  );
  return lines(
    `${shortId(id)}  ${STATE_STYLE[state](state)}  ${oneLine(purpose)}  ${style.dim(`(${about.join(", ")})`)}`,
    details !== "" && indent(details),
  );
}

export const obligations = calling("obligations", {
  summary: "List reads that used a stale copy, and what has changed under them",
  kind: "node",
  options: {
    "--state <state>": "Only pending, diverged or closed",
    "--limit <count>": "How many (default: 100)",
    "--receipts": "With --json, include the signed receipts",
  },
  examples: ["obligations", "obligations --agent builder --workspace ops --state diverged"],
  render: ({ results, total }) =>
    lines(
      results.length === 0 ? "No obligations." : results.map(renderObligation),
      total > results.length && `… and ${total - results.length} more; raise --limit.`,
      results.some(({ state }) => state === "diverged") &&
        "\nCheck what you did with each diverged read, then run `fleetmem obligations reconcile ID --note TEXT`.",
    ),
});

export const reconcile = calling("reconcile", {
  summary: "Close an obligation, saying what was done about the difference",
  kind: "node",
  args: { "<id>": "The obligation's id, or a unique start of it" },
  options: { "--note <text>": { help: "What you checked or redid", stdin: "text" } },
  examples: ['obligations reconcile 5d1c09aa --note "Put off the release; the window had closed."'],
  render: renderObligation,
});
