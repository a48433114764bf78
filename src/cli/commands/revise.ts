import { command } from "../command.js";
import { renderWritten } from "../output/writes.js";
import { ALLOW_SECRET, MEMORY_FIELDS, RECORD_ID } from "../parsing/options.js";

export const revise = command({
  summary: "Change a memory, keeping its history; settles a conflict",
  kind: "write",
  args: { ...RECORD_ID, "[text]": { help: "The new text; leave it out to change only the rest", stdin: "text" } },
  options: {
    "--base <version>": "Refuse unless this version is still current",
    "--keep <version>": "In a conflict: keep this version, with all its fields, and drop the others",
    ...MEMORY_FIELDS,
    "--at <time>": "When it happened",
    "--new-subject <name>": "Who or what it is about from now on",
    "--replace-nothing": "Make what it replaced current again",
    "--stops-replacing <id>": { help: "Make this one current again", repeats: true },
    "--no-pin": "Unpin it",
    ...ALLOW_SECRET,
  },
  examples: [
    'revise 3f9c2a71 "Staging deploys need the VPN and a hardware key."',
    "revise 3f9c2a71 --pin --expires never",
    "revise 8d41e07b --replaces 3f9c2a71",
  ],
  run: (cli, { replaceNothing, ...input }) => cli.call("revise", replaceNothing ? { replaces: [], ...input } : input),
  render: (result) => renderWritten(result, "Revised"),
});
