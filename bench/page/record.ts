import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, totalmem, type } from "node:os";
import type { Row } from "../harness/row.js";
import { table } from "../harness/table.js";
import { plot } from "./plot.js";

const RESULTS = new URL("../results.json", import.meta.url);
const PAGE = new URL("../../docs/performance.md", import.meta.url);
const PLOT = new URL("../../docs/performance.svg", import.meta.url);
const TABLE = /(?<=<!-- table -->\n)[\s\S]*(?=<!-- \/table -->)/;

type Results = Record<string, { machine: string; load: number; rows: Row[] }>;

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${type()}, Node ${process.versions.node}`;

const rounded = (key: string, value: unknown): unknown =>
  typeof value === "number" && key !== "size" ? Number(value.toPrecision(4)) : value;

/** Replaces one group's rows in the recorded results, and draws the page's table and plot again. */
export function record(group: string, rows: Row[], order: readonly string[]): void {
  const results: Results = existsSync(RESULTS) ? JSON.parse(readFileSync(RESULTS, "utf8")) : {};
  results[group] = { machine, load: loadavg()[0] ?? 0, rows };
  writeFileSync(RESULTS, `${JSON.stringify(results, rounded, 2)}\n`);

  const groups = order.flatMap((name) => results[name] ?? []);
  const all = groups.flatMap((each) => each.rows);
  const judged = all.filter(({ met }) => met !== null);
  const machines = [...new Set(groups.map((each) => each.machine))].join("; and on ");
  const tally = `${judged.filter(({ met }) => met).length} of the ${judged.length} rows with a target meet it.`;
  const loads = groups.map(({ load }) => load);
  const [least, most] = [Math.min(...loads), Math.max(...loads)].map((load) => load.toFixed(1));
  const busy = `The load average was ${least} to ${most}. Above the number of cores, times and waits are too long.`;
  const text = `Measured on ${machines}.\n${busy}\n${tally}\n\n${table(all)}\n`;
  writeFileSync(
    PAGE,
    readFileSync(PAGE, "utf8").replace(TABLE, () => text),
  );
  writeFileSync(PLOT, plot(all));
}
