import type { OutputOf } from "../../catalog.js";
import { shortId } from "../../names.js";
import { readWriteBack } from "../../workflows/transfer/formats/state-files.js";
import { command } from "../command.js";
import { lines } from "../output/layout.js";
import { renderRelated } from "../output/state.js";
import { style } from "../output/terminal.js";
import { copiesNote } from "../output/writes.js";
import { ALLOW_SECRET } from "../parsing/options.js";

export const writeBack = command<OutputOf<"writeBack">>({
  summary: "End a piece of work: documents, decisions and memories in one write, all or nothing",
  kind: "write",
  args: {
    "<file>": {
      help: "JSON, or - for standard input: {documents: [{path, text, base}], decisions: [{decision, rationale}], memories: [{text, subject}]}",
      streams: true,
    },
  },
  options: ALLOW_SECRET,
  examples: ["write-back done.json --key task-118"],
  async run(cli, { file, ...flags }) {
    return cli.call("writeBack", { ...(await readWriteBack(file === "-" ? process.stdin : String(file))), ...flags });
  },
  render: ({ documents, decisions, memories, created, updated, copies }) =>
    lines(
      `${created ? "Wrote back" : updated ? "Updated" : "Already written back"}${copiesNote(copies)}:`,
      documents.map(({ path, version }) => `  ${path}, version ${style.cyan(shortId(version))}`),
      decisions.map(({ label }) => `  decision ${style.cyan(label)}`),
      memories.map(({ id }) => `  memory ${style.cyan(shortId(id))}`),
      renderRelated([
        ...new Map(decisions.flatMap(({ related }) => related.map((old) => [old.id, old] as const))).values(),
      ]),
    ),
});
