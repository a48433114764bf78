import { calling } from "../command.js";
import { renderMemory } from "../output/memories.js";
import { style } from "../output/terminal.js";
import { FILTERS } from "../parsing/options.js";

export const list = calling("list", {
  summary: "List memories, newest first",
  kind: "read",
  options: {
    "--limit <count>": "How many (default: 50)",
    "--after <cursor>": "Go on from the page that gave this cursor",
    ...FILTERS,
  },
  examples: ["list --workspace ops", "list --about staging --since 7d", "list --kind decision --limit 5"],
  render({ results, total, next }) {
    const blocks = results.map((memory) => renderMemory(memory));
    if (next !== null) blocks.push(style.dim(`${results.length} of ${total}. For the next page, add --after ${next}`));
    return blocks.join("\n\n") || "Nothing to list.";
  },
});
