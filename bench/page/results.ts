import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, totalmem, type } from "node:os";
import type { Row } from "../harness/row.js";

const RESULTS = new URL("../results.json", import.meta.url);

/** The last recorded run of one group. */
export interface Run {
  machine: string;
  load: number;
  rows: Row[];
}

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${type()}, Node ${process.versions.node}`;

const rounded = (key: string, value: unknown): unknown =>
  typeof value === "number" && key !== "size" ? Number(value.toPrecision(4)) : value;

export function readResults(): Record<string, Run> {
  return existsSync(RESULTS) ? JSON.parse(readFileSync(RESULTS, "utf8")) : {};
}

/** Replaces one group's rows, and keeps the other groups'. */
export function saveResults(group: string, rows: Row[]): void {
  const results = { ...readResults(), [group]: { machine, load: loadavg()[0] ?? 0, rows } };
  writeFileSync(RESULTS, `${JSON.stringify(results, rounded, 2)}\n`);
}
