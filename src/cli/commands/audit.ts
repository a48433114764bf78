import { shortId } from "../../names.js";
import { command } from "../command.js";
import { lines, plural, table, timestamp } from "../output/layout.js";

const ROWS_SHOWN = "50";

export const audit = command({
  summary: "List who changed what and when, newest first",
  kind: "node",
  options: {
    "--workspace <name>": "Only this workspace (default: all, and the roster)",
    "--by <agent>": "Only what this agent changed",
    "--about <name>": "Only this subject, path or decision label",
    "--id <id>": "Only this record",
    "--action <name>": "Only put, append, forget or purge",
    "--kind <name>": "Only this kind: memory, document, grant (a join), revocation and so on",
    "--search <words>": "Only with these words, or parts of words, in any field",
    "--since <time>": "From this time, or this long ago (7d)",
    "--until <time>": "Up to this time, or this long ago",
    "--limit <count>": `How many (default: ${ROWS_SHOWN}; with --json, 1000)`,
    "--after <cursor>": "Go on from the page before",
    "--bundle <file>": "Write the whole signed history to a new file, which `verify` checks anywhere",
  },
  examples: ["audit --about active/priorities.md", "audit --by builder --since 7d", "audit --bundle audit-march.jsonl"],
  run: (cli, input) => cli.call("audit", { limit: cli.out.isJson ? undefined : ROWS_SHOWN, ...input }),
  render({ entries, next, bundle }) {
    if (bundle)
      return `Wrote ${plural(bundle.frames, "frame")} to ${bundle.file}. It holds names and times, and no text.`;
    if (entries.length === 0) return "No changes found.";
    const rows = entries.map(({ at, agent, node, action, kind, workspace, id, about, step }) => [
      timestamp(at),
      agent,
      node,
      workspace === null ? kind : `${action} ${kind}`,
      workspace ?? "",
      shortId(id),
      step ?? about ?? "",
    ]);
    return lines(
      table(rows, ["WHEN", "AGENT", "NODE", "CHANGE", "WORKSPACE", "RECORD", "ABOUT"]),
      next !== null && `For earlier changes, add --after ${next}.`,
    );
  },
});
