import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { ImportProgress, ImportResult } from "../../workflows/transfer/import.js";
import { type CallOptions, importThrough } from "../../workflows/transfer/import-calls.js";
import { command } from "../command.js";
import { lines, plural } from "../output/layout.js";
import { ALLOW_SECRET } from "../parsing/options.js";

const SKIPS_SHOWN = 50;

interface ProgressBar {
  update(progress: ImportProgress): void;
  stop(): void;
}

/** It appears with the second batch, or after much reading, so a small import never shows one. */
async function progressBar(): Promise<ProgressBar> {
  const { SingleBar } = (await import("cli-progress")).default;
  let bar: InstanceType<typeof SingleBar> | undefined;
  return {
    update({ records, bytes, totalBytes }) {
      if (!bar && (records >= LIMITS.importBatchRecords || bytes > LIMITS.importRecordChars)) {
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

function summary(result: ImportResult, isDry: boolean): string {
  const { imported, unchanged, updated = 0, retired, stale, skippedTotal, workspaces } = result;
  const where = workspaces.length > 5 ? plural(workspaces.length, "workspace") : workspaces.join(", ");
  const rest = Object.entries({ unchanged, updated, retired, skipped: skippedTotal }).flatMap(([what, count]) =>
    count > 0 ? `${count} ${what}` : [],
  );
  const verb = isDry ? "Would import" : "Imported";
  return lines(
    `${verb} ${plural(imported, "record")}${where && ` into ${where}`}${rest.length > 0 ? ` (${rest.join(", ")})` : ""}.`,
    stale > 0 && `${stale} of its earlier memories no longer match it. --sync retires or mends them.`,
  );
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
    "--format <format>":
      "jsonl, csv, markdown, server-memory, mem0, ai-memory or engram; or transcripts of claude-code, codex or gemini (default: told from the content)",
    "--sync": "Also forget what this file or folder brought before and no longer says",
    "--watch": "With --sync: go on following it, until stopped",
    "--force": "With --sync: retire even if the source is missing, empty or partly unreadable",
    "--text-column <name>": {
      help: 'A column that holds the text, in a table with none named "text"',
      field: "textColumns",
      repeats: true,
    },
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
    "import CLAUDE.md --agent me --workspace auto --sync",
    "import ~/.claude/projects --format claude-code",
    "import facts.csv --date-order dmy --timezone Europe/Berlin",
  ],
  async run(cli, { source, watch, key, ...given }) {
    if ((watch || given.force) && !given.sync)
      throw new FleetmemError("invalid_input", `${watch ? "--watch" : "--force"} needs --sync.`, "Add it.");
    const setUpFor = async (dir: string) => (await import("../../setup/transcripts.js")).setUpFor(cli.home, dir);
    const once = async (): Promise<ImportResult> => {
      const bar = process.stderr.isTTY ? await progressBar() : undefined;
      const options = {
        ...given,
        identity: cli.caller,
        home: cli.home,
        setUpFor,
        onProgress: bar?.update,
      } as CallOptions;
      const result = await importThrough(
        (...call) => cli.call(...call),
        source === "-" ? process.stdin : String(source),
        options,
      ).finally(() => bar?.stop());
      cli.out.warn(problems(cli.out.isJson ? { ...result, skipped: [], skippedTotal: 0 } : result));
      return result;
    };
    if (!watch) return once();
    const show = (result: ImportResult): void => cli.out.result(result, summary(result, given.dryRun === true));
    await (await import("../steps/import-watch.js")).watchSource(cli, String(source), given.format as never, () =>
      once().then(show),
    );
    return undefined;
  },
  render: (result, input) => summary(result, input.dryRun === true),
});
