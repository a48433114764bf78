import { calling } from "../command.js";
import { renderWritten } from "../output/writes.js";
import { ALLOW_SECRET, MEMORY_FIELDS, RECORD_ID } from "../parsing/options.js";

export const revise = calling("revise", {
  summary: "Change a memory, keeping its history; settles a conflict",
  kind: "write",
  args: { ...RECORD_ID, "[text]": { help: "The new text; leave it out to change only the rest", stdin: "text" } },
  options: {
    "--base <version>": "Refuse unless this version is still current",
    ...MEMORY_FIELDS,
    "--at <time>": "When it happened",
    "--no-pin": "Unpin it",
    ...ALLOW_SECRET,
  },
  examples: ['revise 3f9c2a71 "Staging deploys need the VPN and a hardware key."', "revise 3f9c2a71 --pin"],
  render: (result) => renderWritten(result, "Revised"),
});
