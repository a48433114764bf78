import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import type { Served } from "../../scripts/fleet/processes.js";
import { Api } from "../harness/api.js";
import type { Bench } from "../harness/bench.js";
import { race } from "../harness/race.js";
import { amount, BASE_SIZE, type Row } from "../harness/row.js";
import { bytesIn } from "../harness/stock.js";
import { FOUND_LEAST } from "../recall/corpus.js";

const MB = 1e6;
const IDLE_MS = 20_000;
/** A process has one burst of work about 15 s after its start, which says nothing of its idle cost. */
const SETTLE_MS = 35_000;
/** Linux counts a process's CPU time in hundredths of a second. */
const TICK_MS = 10;

function peakBytes({ child }: Served): number {
  return 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]);
}

function cpuMs({ child }: Served): number {
  const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8")
    .replace(/^.*\) /, "")
    .split(" ");
  return TICK_MS * (Number(fields[11]) + Number(fields[12]));
}

/** The peak of `serve`, through a start and then recalls and writes without a pause. */
export async function* memory(bench: Bench): AsyncIterable<Row> {
  for (const size of bench.plan.sizes) {
    const api = await Api.of(await bench.home(size));
    await race(
      { rounds: bench.rounds(500), warmUp: 0, next: await bench.plan.stock.questions(size) },
      {
        recall: { run: (asked) => api.recalls(asked), least: FOUND_LEAST },
        write: { run: async () => Boolean(await api.remember()) },
      },
    );
    const most = size <= BASE_SIZE ? 150 : 200;
    yield amount({ work: "`serve`, peak resident memory", size }, peakBytes(api.served) / MB, "MB", most);
    await api.served.stop();
  }
}

/** A hub and an edge that is linked to it, with nothing to do. The busier one counts. */
export async function* idle(bench: Bench): AsyncIterable<Row> {
  const size = bench.plan.sizes[0] as number;
  const [hub, edge] = [await bench.home(size), bench.emptyHome()];
  const nodes = [await hub.serve()];
  await edge.join(hub, "edge");
  await edge.json("sync");
  nodes.push(await edge.serve());
  const idleMs = bench.rounds(IDLE_MS);
  await pause(bench.rounds(SETTLE_MS));
  const before = nodes.map(cpuMs);
  await pause(idleMs);
  const usedMs = Math.max(...nodes.map((node, place) => cpuMs(node) - (before[place] as number)));
  yield amount({ work: "An idle node", size }, (100 * usedMs) / idleMs, "% of a core", 0.5);
}

export async function* disk({ plan: { sizes, stock } }: Bench): AsyncIterable<Row> {
  for (const size of sizes) {
    const [ours, theirs] = [bytesIn(await stock.home(size)), bytesIn(await stock.bare(size))];
    const work = `Disk, ${Math.round(ours / size)} bytes a memory`;
    yield amount({ work, size, against: "bare SQLite with FTS5" }, ours / theirs, "× the bytes", 3);
  }
}
