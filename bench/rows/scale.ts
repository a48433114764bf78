import { runMesh } from "../../scripts/fleet/mesh.js";
import { workspaceName } from "../../src/names.js";
import type { Bench } from "../harness/bench.js";
import { type Timing, timingOf } from "../harness/race.js";
import { cost, type Row, score } from "../harness/row.js";
import { figure } from "../harness/table.js";
import { steadyDelays } from "../hub/deliveries.js";
import { Hub } from "../hub/hub.js";

const EDGES = 1000;
const EDGES_A_WORKSPACE = 10;
/** Writes a second. */
const RATES = [10, 20, 50, 100, 200];
const STEP_SEC = 5;
/** A hub that falls behind delivers many writes in one answer, and would look the cheaper for being late. */
const DELIVERY_P99_MOST_MS = 1000;
const MESH_NODES = 25;
const MESH_WRITES = 1000;

interface Carried {
  /** Writes a second, times the edges of a workspace, over the hub's share of a core. */
  load: number;
  delivery?: Timing;
}

/** The rate rises until deliveries are late, and the last step on time counts. A late first step may be a cold start. */
async function carriedBy(bench: Bench, count: number): Promise<Carried> {
  const home = bench.emptyHome();
  const hub = new Hub(home, await home.serve());
  try {
    const teams = Array.from({ length: count }, (_, n) => workspaceName(`team-${Math.floor(n / EDGES_A_WORKSPACE)}`));
    const edges = await hub.admit(teams);
    await hub.connect(edges);
    const seconds = STEP_SEC * bench.plan.effort;
    // Not counted: the hub compiles its code, and each edge catches up on its workspace's first write.
    await steadyDelays(edges, RATES[0] as number, seconds);
    let carried: Carried = { load: 0 };
    for (const rate of RATES) {
      const cpuBeforeMs = hub.cpuMs();
      const delivery = timingOf(await steadyDelays(edges, rate, seconds));
      const load = (rate * seconds * EDGES_A_WORKSPACE * 1000) / (hub.cpuMs() - cpuBeforeMs);
      console.error(`    ${rate} writes a second: ${figure(load)} for one core, p99 ${figure(delivery.p99)} ms`);
      if (delivery.p99 <= DELIVERY_P99_MOST_MS) carried = { load, delivery };
      else if (rate !== RATES[0]) break;
    }
    return carried;
  } finally {
    await hub.close();
  }
}

export async function* hub(bench: Bench): AsyncIterable<Row> {
  const count = bench.rounds(EDGES);
  const { ours, released } = await bench.sides((side) => carriedBy(side, count));
  const subject = { work: `A hub with ${figure(count)} edges`, size: 0, ours: ours.delivery };
  const unit = "writes a second × edges a workspace, for one core";
  yield score({ ...subject, released: released.delivery, releasedResult: released.load }, ours.load, unit, 1000);
}

/** Each mesh runs once, alone on the machine. */
export async function* mesh(bench: Bench): AsyncIterable<Row> {
  const [nodes, writes] = [Math.max(bench.rounds(MESH_NODES), 4), bench.rounds(MESH_WRITES)];
  const converging = async (size: number, cli: string): Promise<Timing> =>
    timingOf([1000 * (await runMesh({ size, writes, everyMs: 0, cli })).convergedSec]);
  const small = await bench.sides(({ cli }) => converging(3, cli));
  const large = await bench.sides(({ cli }) => converging(nodes, cli));
  const work = `A mesh of ${nodes} converges on ${figure(writes)} writes`;
  yield cost(
    { work, size: 0, ...large, against: "a mesh of 3", theirs: small.ours, releasedTheirs: small.released },
    5,
  );
}
