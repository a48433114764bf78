import { asFleetmemError, FleetmemError } from "../../errors.js";
import {
  EXPORT_FORMATS,
  type ExportFormat,
  exportText,
  exportTo,
  type Pages,
  pagesOf,
} from "../../workflows/transfer/export.js";
import type { Fields } from "../../workflows/transfer/formats/entry.js";
import type { Cli } from "../cli.js";
import { command } from "../command.js";
import { plural } from "../output/layout.js";
import { noticesOf } from "../output/notices.js";
import { printableJson } from "../output/terminal.js";
import type { Input } from "../parsing/declaration.js";
import { FILTERS } from "../parsing/options.js";

function formatOf(typed: unknown, target: string | undefined): ExportFormat {
  const named = typed ?? (/(\.md|[/\\])$/i.test(target ?? "") ? "markdown" : "jsonl");
  const format = EXPORT_FORMATS.find((known) => known === named);
  if (format) return format;
  throw new FleetmemError("invalid_input", `"${named}" is not an export format.`, "Use jsonl or markdown.");
}

async function* pagesIn(cli: Cli, { all, fresh, purpose, ...filters }: Input): AsyncGenerator<Fields[]> {
  const workspaces = all ? (await cli.call("workspaceList")).results.map(({ name }) => name) : [cli.caller.workspace];
  for (const workspace of workspaces) {
    yield* pagesOf(async (after) => {
      // Only the first page waits for peers.
      const [input, caller] = after ? [{ after }, { local: true }] : [{ fresh, purpose }, {}];
      const page = await cli.call("export", { ...filters, ...input }, { ...caller, workspace });
      if (!after) for (const notice of noticesOf(page)) cli.out.warn(notice);
      return page;
    });
  }
}

/** One JSON value, written as it is read. A failure part-way is reported inside it, since no second value may follow. */
async function printAsOneValue(cli: Cli, pages: Pages): Promise<void> {
  let opened = false;
  let separator = "";
  try {
    for await (const records of pages) {
      const items = records.map(printableJson).join(",");
      await cli.out.write(`${opened ? "" : '{"results":['}${items && separator + items}`);
      opened = true;
      separator ||= items && ",";
      if (cli.out.isClosed) return;
    }
  } catch (error) {
    if (!opened) throw error;
    cli.out.hasFailed = true;
    return cli.out.write(`],"error":${printableJson(asFleetmemError(error))}}\n`);
  }
  await cli.out.write(`${opened ? "" : '{"results":['}]}\n`);
}

export const exportCommand = command<{ exported: number; path: string }>({
  summary: "Write out a workspace's memories, documents and decisions, as `import` takes them back",
  kind: "read",
  args: { "[target]": "A file or, for Markdown, a new folder with a file per record (default: standard output)" },
  options: {
    "--format <format>": "jsonl (the default) or markdown",
    "--all": "Every workspace on the node",
    ...FILTERS,
  },
  examples: [
    "export --workspace ops > ops.jsonl",
    "export ops-notes --workspace ops --format markdown",
    "export everything.jsonl --all",
  ],
  async run(cli, { target, format: typed, ...input }) {
    const path = target === undefined || target === "-" ? undefined : String(target);
    const format = formatOf(typed, path);
    if (path === undefined && cli.out.isJson) return void (await printAsOneValue(cli, pagesIn(cli, input)));
    if (path === undefined) {
      for await (const text of exportText(pagesIn(cli, input), format)) {
        await cli.out.storedText(text);
        if (cli.out.isClosed) break;
      }
      return undefined;
    }
    return { exported: await exportTo(path, pagesIn(cli, input), format), path };
  },
  render: ({ exported, path }) => `Exported ${plural(exported, "record")} to ${path}.`,
});
