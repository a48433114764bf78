import type { Recalled } from "../../features/recall/operations/recall.js";
import { MATCH_WARNINGS } from "../../features/recall/ranking/match.js";
import { shortId } from "../../names.js";
import { command } from "../command.js";
import { indent, lines, plural } from "../output/layout.js";
import { renderMemory } from "../output/memories.js";
import { style } from "../output/terminal.js";
import { ALSO, FILTERS } from "../parsing/options.js";

function renderExplanation({ score, explain }: Recalled): string | undefined {
  if (!explain) return undefined;
  const terms = (numbers: Record<string, number>): string[] =>
    Object.entries(numbers).map(([name, value]) => `${name} ${value.toFixed(2)}`);
  const sum = [`(${terms(explain.parts).join(" + ")})`, ...terms(explain.factors)].join(" × ");
  return indent(style.dim(`score ${score.toFixed(2)} = ${sum}; matched: ${explain.matched.join(", ") || "no word"}`));
}

function renderRecalled(found: Recalled, showsWorkspace: boolean): string {
  const superseded = found.supersededBy && style.yellow(`superseded by ${found.supersededBy.map(shortId).join(", ")}`);
  const outdated = found.newer && style.yellow(`may be outdated by ${shortId(found.newer)}`);
  const copies =
    found.copies && indent(style.dim(`Also said in ${found.copies.map(({ id }) => shortId(id)).join(", ")}.`));
  const shown = found.passage ? { ...found, text: `… ${found.passage} …` } : found;
  return lines(
    renderMemory(shown, showsWorkspace && `in ${found.workspace}`, superseded, outdated),
    copies,
    renderExplanation(found),
  );
}

export const recall = command({
  summary: "Find the memories, decisions and documents that answer a question",
  kind: "read",
  args: { "<query...>": { help: "A question, or words to look for; nothing in it is syntax", stdin: "text" } },
  options: {
    "--limit <count>": "How many results (default: 10)",
    "--budget <tokens>": "Leave out results that would take the answer past this many tokens",
    "--mode <mode>": "text, semantic or hybrid (default: hybrid once there are embeddings)",
    "--past": "Also show memories that were replaced",
    "--unasked": "Treat the query as a prompt: show only what clearly bears on it, as the prompt hook does",
    "--explain": "Say why each result ranked where it did",
    ...ALSO,
    ...FILTERS,
  },
  examples: [
    'recall "why did the deploy time out?" --workspace ops',
    "recall rollback --about staging --since 30d --limit 3",
    'recall "what is blocking the release?" --fresh --purpose "plan the day"',
  ],
  run: (cli, input) => cli.callOnce("recall", { ...input, query: [input.query].flat().join(" ") }),
  render({ results, omitted, match }, input) {
    const blocks = results.map((found) => renderRecalled(found, input.also !== undefined));
    const warning = blocks.length > 0 && MATCH_WARNINGS[match];
    if (warning) blocks.unshift(style.yellow(warning));
    if (omitted > 0) blocks.push(style.dim(`${plural(omitted, "result")} did not fit the budget.`));
    return blocks.join("\n\n") || "Nothing matches.";
  },
});
