// One `fleetmem serve` on each store, with many edges on loopback. Linux only: it reads the hub's memory from /proc.
import { setTimeout as pause } from "node:timers/promises";
import { Command } from "commander";
import type { CliHome } from "../scripts/fleet/home.js";
import { onStage } from "../scripts/fleet/stage.js";
import { sql, startPostgres } from "../scripts/postgres/server.js";
import { LIMITS } from "../src/limits.js";
import { workspaceName } from "../src/names.js";
import { BareInserts } from "./hub/bare-inserts.js";
import { Deliveries, framesOf, steadyDelays } from "./hub/deliveries.js";
import type { Edge } from "./hub/edge.js";
import { Hub } from "./hub/hub.js";
import { percentile } from "./recall/scores.js";

const options = new Command("bench/hub-scale.ts")
  .option("--stores <names>", "sqlite, postgres or both", "sqlite,postgres")
  .option("--edges <count>", "connected edges", "1000")
  .option("--workspaces <count>", "workspaces that they are spread over", "100")
  .option("--rate <count>", "writes a second in the steady phase", "20")
  .option("--seconds <count>", "how long the steady phase lasts", "10")
  .option("--burst <count>", "frames that every edge sends at once", "10")
  .option("--rounds <count>", "turns that the hub and bare inserts take", "3")
  .option("--json", "print JSON instead of a table")
  .parse()
  .opts();

const EDGES = Number(options.edges);
const WORKSPACES = Number(options.workspaces);
/** Frames in one request, and how many such requests each writer makes in a turn. */
const INGEST = [
  { size: 1, requests: 20 },
  { size: 100, requests: 1 },
];

type Figures = Record<string, number>;
const secondsSince = (startedAt: number): number => (performance.now() - startedAt) / 1000;

const progress = (phase: string): void => console.error(`${process.uptime().toFixed(0)} s: ${phase}`);

async function burst(edges: readonly Edge[]): Promise<Figures> {
  const deliveries = new Deliveries(edges);
  const batches = edges.map((edge) => framesOf(edge, Number(options.burst)));
  const startedAt = performance.now();
  await Promise.all([...edges.map((edge, n) => deliveries.send(edge, batches[n] ?? [])), deliveries.complete()]);
  const seconds = secondsSince(startedAt);
  return {
    "burst: frames stored a second": batches.flat().length / seconds,
    "burst: frames delivered a second": deliveries.delaysMs.length / seconds,
    "burst: delivery p99, ms": percentile(deliveries.delaysMs, 0.99),
  };
}

/** One writer in each workspace and no readers, taking turns with bare inserts of the rows that it has just made. */
async function ingest(writers: readonly Edge[], hub: Hub, bare: BareInserts | undefined): Promise<Figures> {
  const samples = new Map<string, number[]>();
  const note = (name: string, value: number): unknown => samples.set(name, [...(samples.get(name) ?? []), value]);
  for (let round = 0; round < Number(options.rounds); round++) {
    for (const { size, requests } of INGEST) {
      const work = writers.flatMap((edge) =>
        Array.from({ length: requests }, () => ({ edge, parcels: framesOf(edge, size) })),
      );
      const ids = work.flatMap(({ parcels }) => parcels.map(({ frame }) => frame.id));
      await Promise.all(writers.map((edge) => edge.sync()));
      const [startedAt, cpuMs] = [performance.now(), hub.cpuMs()];
      await Promise.all(work.map(({ edge, parcels }) => edge.sync(parcels)));
      const rate = ids.length / secondsSince(startedAt);
      const name = `ingest, ${size} to a request`;
      note(`${name}: frames a second`, rate);
      note(`${name}: hub CPU ms a frame`, (hub.cpuMs() - cpuMs) / ids.length);
      for (const perCommit of bare ? new Set([1, size]) : []) {
        const floor = (await bare?.rate(ids, perCommit)) as number;
        note(`${name}: bare pg, ${perCommit} to a commit`, floor);
        note(`${name}: ratio to bare pg, ${perCommit} to a commit`, rate / floor);
      }
    }
  }
  return Object.fromEntries([...samples].map(([name, values]) => [name, percentile(values, 0.5)]));
}

async function measure(home: CliHome): Promise<Figures> {
  const store = home.env.FLEETMEM_STORE;
  const hub = new Hub(home, await home.serve());
  const bare = store ? new BareInserts(store) : undefined;
  try {
    progress("joining");
    const nameOf = (n: number): string => (n < EDGES ? `team-${n % WORKSPACES}` : `solo-${n}`);
    const edges = await hub.admit(Array.from({ length: EDGES + WORKSPACES }, (_, n) => workspaceName(nameOf(n))));
    progress("connecting");
    const connected = edges.slice(0, EDGES);
    await hub.connect(connected);

    await pause(LIMITS.idleConnectionMs + 1000);
    const others =
      "SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'fleetmem%'";
    const figures: Figures = {
      "idle: connections from edges": hub.connectionsOn(new URL(hub.served.listen).port),
      ...(store && { "idle: connections to PostgreSQL": (await sql(store, others)).length }),
      "idle: memory, MB": hub.megabytes("VmRSS"),
    };
    const [startedAt, cpuMs] = [performance.now(), hub.cpuMs()];
    progress("steady writes");
    const delaysMs = await steadyDelays(connected, Number(options.rate), Number(options.seconds));
    figures["steady: delivery p50, ms"] = percentile(delaysMs, 0.5);
    figures["steady: delivery p99, ms"] = percentile(delaysMs, 0.99);
    figures["steady: hub CPU, % of a core"] = (hub.cpuMs() - cpuMs) / secondsSince(startedAt) / 10;
    progress("a burst");
    Object.assign(figures, await burst(connected));
    progress("ingest");
    Object.assign(figures, await ingest(edges.slice(EDGES), hub, bare));
    figures["peak memory, MB"] = hub.megabytes("VmHWM");
    if (store) {
      const sizes =
        "SELECT (pg_total_relation_size('fleetmem.frames') + pg_total_relation_size('fleetmem.changes')) / count(*) AS bytes FROM fleetmem.frames";
      figures["database bytes a frame"] = Number((await sql(store, sizes))[0].bytes);
    }
    return figures;
  } finally {
    await Promise.all([hub.close(), bare?.close()]);
  }
}

const results: Record<string, Figures> = {};
for (const name of String(options.stores).split(",")) {
  const postgres = name === "postgres" ? await startPostgres() : undefined;
  try {
    const env = { FLEETMEM_STORE: await postgres?.createDatabase() };
    for (const [figure, value] of Object.entries(await onStage((newHome) => measure(newHome("hub", env))))) {
      results[figure] = { ...results[figure], [name]: Number(value.toFixed(value < 10 ? 2 : 0)) };
    }
  } finally {
    await postgres?.stop();
  }
}
if (options.json) console.log(JSON.stringify(results));
else console.table(results);
