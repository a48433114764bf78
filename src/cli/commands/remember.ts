import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { lines } from "../output/layout.js";
import { renderMemory } from "../output/memories.js";
import { renderWritten } from "../output/writes.js";
import { ALLOW_SECRET, MEMORY_FIELDS } from "../parsing/options.js";

export const remember = calling("remember", {
  summary: "Store a memory",
  kind: "write",
  args: { "<text>": { help: "The fact, in words that make sense on their own", stdin: "text" } },
  options: { ...MEMORY_FIELDS, "--similar": "Show the memories that it may repeat or make outdated", ...ALLOW_SECRET },
  examples: [
    'remember "Staging deploys need the VPN." --subject staging --agent builder --workspace ops --session run-118',
    'remember "The freeze ends on Monday." --subject releases --tag process --expires 7d',
    'remember "We moved to pnpm." --subject tooling --replaces 3f9c2a71',
    "remember - --subject incident-42 < notes.txt",
  ],
  render: ({ similar = [], ...saved }) =>
    lines(
      renderWritten(saved, "Remembered"),
      similar.length > 0 &&
        `If it makes one of these outdated, run: fleetmem revise ${shortId(saved.id)} --replaces ID`,
      similar.map((memory) => renderMemory(memory)),
    ),
});
