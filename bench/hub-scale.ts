// One `fleetmem serve` on each store, with many edges on loopback. Linux only: it reads the hub's memory from /proc.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { Command } from "commander";
import pLimit from "p-limit";
import { startCli, startServe } from "../scripts/fleet/processes.js";
import { sql, startPostgres } from "../scripts/postgres/server.js";
import { openBackend } from "../src/backend.js";
import { LIMITS } from "../src/limits.js";
import type { Parcel } from "../src/log/frame.js";
import { type Fingerprint, workspaceName } from "../src/names.js";
import { rosterLogOf } from "../src/roster/grant.js";
import { BareInserts } from "./hub/bare-inserts.js";
import { Edge } from "./hub/edge.js";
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
const framesOf = (edge: Edge, count: number): Parcel[] => Array.from({ length: count }, () => edge.compose());

const progress = (phase: string): void => console.error(`${process.uptime().toFixed(0)} s: ${phase}`);

class HubProcess {
  constructor(private readonly pid: number) {}

  megabytes(field: "VmRSS" | "VmHWM"): number {
    return (
      (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${this.pid}/status`, "utf8"))?.[1]) * 1024) /
      1e6
    );
  }

  /** User and system time, which /proc counts in hundredths of a second. */
  cpuMs(): number {
    const fields = readFileSync(`/proc/${this.pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
    return (Number(fields[11]) + Number(fields[12])) * 10;
  }

  connectionsOn(port: string): number {
    const local = `:${Number(port).toString(16).toUpperCase().padStart(4, "0")}`;
    const rows = readFileSync(`/proc/${this.pid}/net/tcp`, "utf8")
      .split("\n")
      .map((line) => line.trim().split(/\s+/));
    return rows.filter(([, address, , state]) => address?.endsWith(local) && state === "01").length;
  }
}

/** Times each frame from when it is due to be sent until each other edge of its workspace has it. */
class Deliveries {
  readonly delaysMs: number[] = [];
  private readonly sentAt = new Map<string, number>();
  private expected = 0;
  private onComplete: () => void = () => {};

  constructor(private readonly edges: readonly Edge[]) {
    for (const edge of edges) {
      edge.onFrame = (id) => {
        const sentAt = this.sentAt.get(id);
        if (sentAt !== undefined && this.delaysMs.push(performance.now() - sentAt) === this.expected) this.onComplete();
      };
    }
  }

  send(edge: Edge, parcels: Parcel[], dueAt = performance.now()): Promise<void> {
    for (const { frame } of parcels) this.sentAt.set(frame.id, dueAt);
    this.expected += parcels.length * (this.edges.filter(({ workspace }) => workspace === edge.workspace).length - 1);
    return edge.sync(parcels);
  }

  complete(): Promise<void> {
    return new Promise((resolve) => {
      this.onComplete = resolve;
      if (this.delaysMs.length === this.expected) resolve();
    });
  }
}

async function steadyDelays(edges: readonly Edge[], seconds: number): Promise<number[]> {
  const deliveries = new Deliveries(edges);
  const sends: Promise<void>[] = [];
  const startedAt = performance.now();
  for (let n = 0; n < Number(options.rate) * seconds; n++) {
    const dueAt = startedAt + (n * 1000) / Number(options.rate);
    await pause(dueAt - performance.now());
    const edge = edges[Math.floor(Math.random() * edges.length)] as Edge;
    sends.push(deliveries.send(edge, framesOf(edge, 1), dueAt));
  }
  await Promise.all([...sends, deliveries.complete()]);
  return deliveries.delaysMs;
}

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
async function ingest(writers: readonly Edge[], hub: HubProcess, bare: BareInserts | undefined): Promise<Figures> {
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

async function measure(store: string | undefined): Promise<Figures> {
  const home = mkdtempSync(join(tmpdir(), "fleetmem-bench-"));
  const served = await startServe([], (args) =>
    startCli(args, { env: { HOME: home, FLEETMEM_HOME: home, FLEETMEM_STORE: store } }),
  );
  const hub = new HubProcess(served.child.pid as number);
  const bare = store ? new BareInserts(store) : undefined;
  const edges: Edge[] = [];
  try {
    progress("inviting");
    const admin = await openBackend({ home, store });
    for (let n = 0; n < EDGES + WORKSPACES; n++) {
      const workspace = workspaceName(`team-${n % WORKSPACES}`);
      const own = n < EDGES ? workspace : workspaceName(`solo-${n}`);
      edges.push(new Edge(own, (await admin.call("invite", { workspaces: [own] }, {})).token));
    }
    await admin.close();
    progress("joining");
    await pLimit(16).map(edges, (edge, n) => edge.join(`edge-${n}`));
    await edges[0]?.readRoster(rosterLogOf(served.fingerprint as Fingerprint));
    progress("connecting");
    const connected = edges.slice(0, EDGES);
    await pLimit(16).map(connected, (edge, n) => edge.sync(n < WORKSPACES ? framesOf(edge, 1) : []));
    const following = Promise.all(connected.map((edge) => edge.follow()));

    await pause(LIMITS.idleConnectionMs + 1000);
    const others =
      "SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'fleetmem%'";
    const figures: Figures = {
      "idle: connections from edges": hub.connectionsOn(new URL(served.listen).port),
      ...(store && { "idle: connections to PostgreSQL": (await sql(store, others)).length }),
      "idle: memory, MB": hub.megabytes("VmRSS"),
    };
    const [startedAt, cpuMs] = [performance.now(), hub.cpuMs()];
    progress("steady writes");
    const delaysMs = await steadyDelays(connected, Number(options.seconds));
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
    for (const edge of edges) edge.close();
    await following;
    return figures;
  } finally {
    for (const edge of edges) edge.close();
    await Promise.all([served.stop(), bare?.close()]);
    rmSync(home, { recursive: true, force: true });
  }
}

const results: Record<string, Figures> = {};
for (const name of String(options.stores).split(",")) {
  const postgres = name === "postgres" ? await startPostgres() : undefined;
  try {
    for (const [figure, value] of Object.entries(await measure(await postgres?.createDatabase()))) {
      results[figure] = { ...results[figure], [name]: Number(value.toFixed(value < 10 ? 2 : 0)) };
    }
  } finally {
    await postgres?.stop();
  }
}
if (options.json) console.log(JSON.stringify(results));
else console.table(results);
