import { calling } from "../command.js";
import { renderWritten } from "../output/writes.js";
import { ALLOW_SECRET, MEMORY_FIELDS } from "../parsing/options.js";

export const remember = calling("remember", {
  summary: "Store a memory",
  kind: "write",
  args: { "<text>": { help: "The fact, in words that make sense on their own", stdin: "text" } },
  options: { ...MEMORY_FIELDS, ...ALLOW_SECRET },
  examples: [
    'remember "Staging deploys need the VPN." --subject staging --agent builder --workspace ops --session run-118',
    'remember "The freeze ends on Monday." --subject releases --tag process --expires 7d',
    "remember - --subject incident-42 < notes.txt",
  ],
  render: (result) => renderWritten(result, "Remembered"),
});
