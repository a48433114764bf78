import type { OutputOf } from "../../catalog.js";
import { shortId } from "../../names.js";
import { calling, command } from "../command.js";
import { ago, lines, table } from "../output/layout.js";
import { renderHistory } from "../output/memories.js";
import { noticesOf } from "../output/notices.js";
import { proposalHeading, renderDocument } from "../output/state.js";
import { style } from "../output/terminal.js";
import { allDocuments } from "../steps/all-pages.js";

export const list = command<OutputOf<"stateList">>({
  summary: "List the documents and the open proposals",
  kind: "read",
  options: {
    "--prefix <prefix>": "Only paths that start with this",
    "--owner <agent>": "Only what this agent owns",
    "--since <time>": "Only what changed from this time, or this long ago (2h)",
  },
  examples: ["state list --workspace ops", "state list --owner pm --since 1d"],
  run: allDocuments,
  render({ documents, proposals }, { prefix, owner, since }) {
    const rows = documents.map((document) => [
      document.path,
      document.owner,
      shortId(document.version),
      `${ago(document.updatedAt)} by ${document.updatedBy}`,
      [document.open && "open", document.conflicts.length > 0 && style.yellow("conflict")].filter(Boolean).join(", "),
    ]);
    const none =
      (prefix ?? owner ?? since)
        ? "No documents match."
        : "No documents yet. `fleetmem state init --governor AGENT --template ops` makes a first set.";
    return lines(
      rows.length > 0 ? table(rows, ["PATH", "OWNER", "VERSION", "CHANGED"]) : none,
      proposals.length > 0 && "",
      proposals.map(proposalHeading),
    );
  },
});

export const read = command<OutputOf<"stateRead">>({
  summary: "Read documents, fresh unless --local, with their conflicts and proposals",
  kind: "read",
  args: { "<paths...>": "The documents" },
  options: { "--raw": "Print the exact text alone, and the version on standard error" },
  examples: ["state read active/now.md active/blockers.md", "state read active/now.md --raw > now.md"],
  async run(cli, { raw, ...input }) {
    const result = await cli.call("stateRead", input);
    if (!raw || cli.out.isJson) return result;
    for (const { path, text, version, conflicts } of result.documents) {
      await cli.out.storedText(text);
      cli.out.note(`${path} is at version ${shortId(version)}${conflicts.length > 0 ? ", and has a conflict" : ""}.`);
    }
    cli.out.warn(lines(noticesOf(result)));
    return undefined;
  },
  render: ({ documents, proposals, governor }) =>
    documents.map((document) => renderDocument(document, proposals, governor)).join("\n\n"),
});

export const history = calling("stateHistory", {
  summary: "List every version of a document, oldest first",
  kind: "read",
  args: { "<path>": "The document" },
  examples: ["state history active/now.md"],
  render: renderHistory,
});
