import type { OutputOf } from "../../catalog.js";
import { TEMPLATES } from "../../features/documents/templates.js";
import { LIMITS } from "../../limits.js";
import type { FolderDocument, StateFolder } from "../../workflows/transfer/formats/state-files.js";
import { command } from "../command.js";
import { lines, plural, table } from "../output/layout.js";
import { ALLOW_SECRET } from "../parsing/options.js";

type Initialised = OutputOf<"stateInit"> & Pick<StateFolder, "skipped">;

/** The template goes with the first batch, so that one holds the files that take the place of its pages. */
function batchesOf(documents: readonly FolderDocument[]): FolderDocument[][] {
  const pages = new Set(Object.values(TEMPLATES).flatMap((template) => template.documents.map(({ path }) => path)));
  const sizeOf = ({ text }: FolderDocument): number => Buffer.byteLength(text);
  let batch = documents.filter(({ path }) => pages.has(path));
  let bytes = batch.reduce((sum, document) => sum + sizeOf(document), 0);
  const batches = [batch];
  for (const document of documents.filter(({ path }) => !pages.has(path))) {
    if (batch.length === LIMITS.initDocuments || bytes + sizeOf(document) > LIMITS.initBatchBytes) {
      batch = [];
      bytes = 0;
      batches.push(batch);
    }
    batch.push(document);
    bytes += sizeOf(document);
  }
  return batches;
}

export const init = command<Initialised>({
  summary: "Name the governor and make the first documents; those that exist are left alone",
  kind: "write",
  options: {
    "--governor <agent>": "Who may change any document, and resolves conflicts",
    "--template <name>": "ops: seven documents under active/, and decisions by the architect",
    "--from <dir>": "Make a document of each Markdown file in this folder",
    "--decider <agent>": { help: "Who records decisions", field: "deciders", repeats: true },
    ...ALLOW_SECRET,
  },
  examples: ["state init --governor lead --template ops", "state init --governor lead --from shared-state/"],
  async run(cli, { from, template, key, ...input }) {
    const { documents, skipped } =
      typeof from === "string"
        ? await (await import("../../workflows/transfer/formats/state-files.js")).readStateFolder(
            from,
            input.allowSecret === true,
          )
        : { documents: [], skipped: [] };
    const [first, ...others] = batchesOf(documents);
    const all = await cli.call("stateInit", { ...input, template, key, documents: first });
    for (const batch of others) {
      const more = await cli.call("stateInit", { ...input, documents: batch });
      all.documents.push(...more.documents);
      all.created ||= more.created;
      all.copies = Math.min(all.copies, more.copies);
    }
    cli.out.warn(lines(skipped.map(({ path, reason }) => `Skipped ${path}: ${reason}`)));
    return { ...all, skipped };
  },
  render({ documents, governor, deciders }) {
    const rows = documents.map(({ path, owner, created }) => [path, owner, created ? "" : "exists; left as it is"]);
    const made = plural(documents.filter(({ created }) => created).length, "document");
    const deciding = deciders.length > 0 ? `${deciders.join(" or ")} records` : "anyone may record";
    return lines(
      rows.length > 0 && table(rows, ["PATH", "OWNER"]),
      `Made ${made}. The governor is ${governor}, and ${deciding} decisions.`,
    );
  },
});
