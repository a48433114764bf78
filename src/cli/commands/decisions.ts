import type { OutputOf } from "../../catalog.js";
import { calling, command } from "../command.js";
import { lines } from "../output/layout.js";
import { renderDecision, renderRelated } from "../output/state.js";
import { style } from "../output/terminal.js";
import { copiesNote } from "../output/writes.js";
import { ALLOW_SECRET } from "../parsing/options.js";
import { allDecisions } from "../steps/all-pages.js";

export const decide = calling("decide", {
  summary: "Record a decision and why, and see earlier ones on the same question",
  kind: "write",
  args: { "<decision>": { help: "What was chosen", stdin: "text" } },
  options: {
    "--rationale <why>": { help: "Why it was chosen", stdin: "text" },
    "--alternative <text>": { help: "What else was considered", field: "alternatives", repeats: true },
    "--supersedes <id>": { help: "The id or label of a decision that it replaces", repeats: true },
    ...ALLOW_SECRET,
  },
  examples: [
    'decide "Deploys time out after 20 minutes" --rationale "Cold builds take 14" --alternative "Cache the layers"',
    'decide "Deploys time out after 8 minutes" --rationale "Builds are cached now" --supersedes DEC-001',
  ],
  render: ({ label, created, copies, related }) =>
    lines(
      `${created ? "Recorded" : "Already recorded"} ${style.cyan(label)}${copiesNote(copies)}.`,
      renderRelated(related),
    ),
});

export const decisions = command<OutputOf<"decisions">>({
  summary: "List decisions, newest first, or search them",
  kind: "read",
  args: { "[query...]": "Words, or a label such as DEC-042" },
  options: { "--by <agent>": "Only what this agent decided", "--limit <n>": "At most this many" },
  examples: ["decisions --workspace ops", "decisions deploy timeout"],
  run(cli, { query, ...rest }) {
    const input = { ...rest, query: [query ?? []].flat().join(" ") };
    return rest.limit === undefined ? allDecisions(cli, input) : cli.call("decisions", input);
  },
  render: ({ results }, { query }) =>
    results.map(renderDecision).join("\n\n") ||
    (query ? "No decision matches." : "No decisions yet. `fleetmem decide` records one."),
});
