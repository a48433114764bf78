import { LIMITS } from "../../limits.js";
import {
  type ImportOptions,
  type ImportProgress,
  type ImportResult,
  importFrom,
} from "../../workflows/transfer/import.js";
import { command } from "../command.js";
import { lines, plural } from "../output/layout.js";
import { ALLOW_SECRET } from "../parsing/options.js";

const SKIPS_SHOWN = 50;

interface ProgressBar {
  update(progress: ImportProgress): void;
  stop(): void;
}

/** It appears with the second batch, so a small import never shows one. */
async function progressBar(): Promise<ProgressBar> {
  const { SingleBar } = (await import("cli-progress")).default;
  let bar: InstanceType<typeof SingleBar> | undefined;
  return {
    update({ records, bytes, totalBytes }) {
      if (!bar && records >= LIMITS.importBatchRecords) {
        const format = totalBytes
          ? "{bar} {percentage}%  {records} records  {eta_formatted} left"
          : "{records} records";
        // Wrapping stays on and the cursor visible, so that an interrupted import leaves the terminal as it was.
        bar = new SingleBar({ format, stream: process.stderr, clearOnComplete: true, linewrap: true, etaBuffer: 200 });
        bar.start(totalBytes ?? Number.MAX_SAFE_INTEGER, bytes, { records });
      }
      bar?.update(bytes, { records });
    },
    stop: () => bar?.stop(),
  };
}

function summary({ imported, unchanged, skippedTotal, workspaces }: ImportResult, isDry: boolean): string {
  const where = workspaces.length > 5 ? plural(workspaces.length, "workspace") : workspaces.join(", ");
  const rest = [unchanged > 0 && `${unchanged} unchanged`, skippedTotal > 0 && `${skippedTotal} skipped`].filter(
    Boolean,
  );
  const verb = isDry ? "Would import" : "Imported";
  return `${verb} ${plural(imported, "record")} into ${where}${rest.length > 0 ? ` (${rest.join(", ")})` : ""}.`;
}

function problems({ skipped, skippedTotal, warnings }: ImportResult): string {
  const shown = skipped.slice(0, SKIPS_SHOWN);
  return lines(
    shown.map(({ file, line, reason }) => `Skipped ${file ? `${file}, ` : ""}line ${line}: ${reason}`),
    skippedTotal > shown.length && `${skippedTotal - shown.length} more were skipped. --json lists them.`,
    warnings.map((warning) => `warning: ${warning}`),
  );
}

export const importCommand = command<ImportResult>({
  summary: "Import a file or a folder, in our format or another program's",
  kind: "write",
  args: { "<source>": "A file, a folder of Markdown, or - for standard input" },
  options: {
    "--format <format>": "jsonl, csv, server-memory, mem0, ai-memory or markdown (default: told from the content)",
    "--dry-run": "Report what would happen, and write nothing",
    "--date-order <order>": "dmy or mdy, for dates such as 01/02/2024",
    "--timezone <zone>": "For times without an offset, such as Europe/Berlin (default: UTC)",
    "--encoding <name>": "For a file that is not UTF-8, such as windows-1252",
    "--key <key>": "Has no effect: an import can always be repeated",
    ...ALLOW_SECRET,
  },
  examples: [
    "import memory.jsonl --agent builder --workspace ops --session first-import",
    "import notes/ --agent builder --workspace ops --dry-run",
    "import facts.csv --date-order dmy --timezone Europe/Berlin",
  ],
  async run(cli, input) {
    const { source, format, dateOrder, timezone, encoding } = input as Record<string, string | undefined>;
    const { dryRun, allowSecret } = input;
    const bar = process.stderr.isTTY ? await progressBar() : undefined;
    const options = {
      format,
      dateOrder,
      timezone,
      encoding,
      identity: cli.caller,
      onProgress: bar?.update,
    } as ImportOptions;
    const result = await importFrom(source === "-" ? process.stdin : String(source), options, (records, local) =>
      cli.call("import", { records, dryRun, allowSecret }, local ? { local } : {}),
    ).finally(() => bar?.stop());
    cli.out.warn(problems(cli.out.isJson ? { ...result, skipped: [], skippedTotal: 0 } : result));
    return result;
  },
  render: (result, input) => summary(result, input.dryRun === true),
});
