import { readFileSync, writeFileSync } from "node:fs";
import type { Row } from "../harness/row.js";
import { table } from "../harness/table.js";
import { plot } from "./plot.js";
import { type Run, readResults } from "./results.js";

const PAGE = new URL("../../docs/performance.md", import.meta.url);
const PLOT = new URL("../../docs/performance.svg", import.meta.url);
const TABLE = /(?<=<!-- table -->\n)[\s\S]*(?=<!-- \/table -->)/;

/**
 * The rows that the page shows, each against all that it was compared with, unless one is named. `work` is the start
 * of a name, since some names end in a measured figure.
 */
const SHOWN: { work: string; size?: number; against?: string }[] = [
  { work: "One-shot `recall`", size: 10_000 },
  { work: "One-shot `remember`", size: 10_000 },
  { work: "Prompt hook, with a match", size: 10_000 },
  { work: "Stop hook", size: 10_000 },
  { work: "MCP start to first", size: 10_000 },
  { work: "Recall over MCP", size: 10_000 },
  { work: "Write over MCP", size: 10_000 },
  { work: "Quorum write, 2 of 3" },
  { work: "Import", size: 100_000, against: "bare batched inserts" },
  { work: "A new edge catches up on imported data", size: 100_000 },
  { work: "An agent's write during", size: 1_000_000 },
  { work: "A hub with" },
  { work: "A mesh of" },
  { work: "One durable write, library", size: 100_000 },
  { work: "Text recall, library", size: 10_000, against: "mem0ai" },
  { work: "Text recall, library", size: 1_000_000 },
  { work: "Vector search", size: 100_000 },
  { work: "Written on one edge, read on another" },
  { work: "Import of transcripts", against: "parsing their JSON" },
  { work: "Sync of an unchanged folder", size: 5000 },
  { work: "Claim through a hub" },
  { work: "A new node joins a vault", size: 100_000 },
  { work: "`serve`, peak resident memory", size: 1_000_000 },
  { work: "Disk", size: 1_000_000 },
];

/** A row that was not recorded at its size is left out. */
function shownOf(rows: readonly Row[]): Row[] {
  return SHOWN.flatMap(({ work, size, against }) =>
    rows.filter(
      (row) => row.work.startsWith(work) && row.size === (size ?? row.size) && (!against || row.against === against),
    ),
  );
}

function conditionsOf(runs: readonly Run[]): string {
  const machines = [...new Set(runs.map(({ machine }) => machine))].join("; and on ");
  const loads = runs.map(({ load }) => load);
  const [least, most] = [Math.min(...loads), Math.max(...loads)].map((load) => load.toFixed(1));
  return `Measured on ${machines}, at a load average of ${least} to ${most}.`;
}

/** Counts every recorded row, so that the choice of rows to show cannot hide a miss. */
function tallyOf(rows: readonly Row[]): string {
  const judged = rows.filter(({ met }) => met !== null);
  const missed = judged.filter(({ met }) => !met);
  const tally = `Of all ${rows.length} recorded rows, ${judged.length} have a target, and **${missed.length} miss it**.`;
  const works = [...new Set(missed.map(({ work }) => work))].sort();
  return missed.length === 0 ? tally : `${tally}\nMissed at one size or more: ${works.join("; ")}.`;
}

/** Writes the page's table and plot from the recorded results. */
export function drawPage(): void {
  const runs = Object.values(readResults());
  const rows = runs.flatMap((run) => run.rows);
  const text = `${conditionsOf(runs)}\n\n${table(shownOf(rows))}\n\n${tallyOf(rows)}\n`;
  writeFileSync(
    PAGE,
    readFileSync(PAGE, "utf8").replace(TABLE, () => text),
  );
  writeFileSync(PLOT, plot(rows));
}
