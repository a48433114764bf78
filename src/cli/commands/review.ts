import { calling } from "../command.js";
import { indent, lines } from "../output/layout.js";
import { renderMemory } from "../output/memories.js";
import { style } from "../output/terminal.js";
import { FILTERS } from "../parsing/options.js";

const HEADINGS = {
  duplicate: "These seem to say the same.",
  outdated: "The first of these seems to make the rest outdated.",
};

export const review = calling("review", {
  summary: "Find memories that seem to be duplicates or out of date",
  kind: "read",
  options: {
    "--limit <count>": "How many groups (default: 20)",
    "--about <subject>": FILTERS["--about <subject>"],
    "--until <time>": FILTERS["--until <time>"],
  },
  examples: ["review --workspace ops", "review --about staging --limit 5"],
  render: ({ groups }) =>
    groups
      .map(({ reason, memories, command }) =>
        lines(
          style.bold(HEADINGS[reason]),
          memories.map((memory) => indent(renderMemory(memory))),
          `If so, keep only the first as current: ${command}`,
        ),
      )
      .join("\n\n") || "Nothing seems to be a duplicate or out of date.",
});
