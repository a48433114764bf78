import { Counter, Gauge, Registry } from "prom-client";
import manifest from "../../package.json" with { type: "json" };
import type { Traffic } from "../sync/server/traffic.js";

type Labels = Record<string, string>;

/** A value, or one for each set of labels. */
export type Reading = number | (readonly [Labels, number])[];

export interface Metric {
  name: string;
  help: string;
  labelNames?: string[];
  /** Called at each scrape, so nothing is kept up to date in between. */
  read(): Reading;
}

function refill(metric: Gauge | Counter, reading: Reading): void {
  metric.reset();
  for (const [labels, value] of typeof reading === "number" ? [[{}, reading] as const] : reading) {
    if (metric instanceof Gauge) metric.set(labels, value);
    else metric.inc(labels, value);
  }
}

export function gauge(registry: Registry, { read, ...described }: Metric): void {
  const metric: Gauge = new Gauge({ ...described, registers: [registry], collect: () => refill(metric, read()) });
}

export function counter(registry: Registry, { read, ...described }: Metric): void {
  const metric: Counter = new Counter({ ...described, registers: [registry], collect: () => refill(metric, read()) });
}

/** prom-client's default metrics sample the event loop every 10 ms, which an idle node should not pay for. */
export function processRegistry(): Registry {
  const registry = new Registry();
  counter(registry, {
    name: "process_cpu_seconds_total",
    help: "User and system CPU time.",
    read: () => Object.values(process.cpuUsage()).reduce((sum, micros) => sum + micros) / 1e6,
  });
  gauge(registry, { name: "process_resident_memory_bytes", help: "Resident memory.", read: process.memoryUsage.rss });
  gauge(registry, {
    name: "process_start_time_seconds",
    help: "When the process started.",
    read: () => Math.round(performance.timeOrigin / 1000),
  });
  gauge(registry, {
    name: "fleetmem_build_info",
    help: "The release.",
    labelNames: ["version"],
    read: () => [[{ version: manifest.version }, 1]],
  });
  return registry;
}

/** What a peer port has done. */
export function addTraffic(registry: Registry, traffic: Traffic): void {
  const by = (label: string, name: string, help: string, counts: () => Iterable<[string, number]>): void =>
    counter(registry, {
      name,
      help,
      labelNames: [label],
      read: () => [...counts()].map(([value, count]) => [{ [label]: value }, count]),
    });
  by("type", "fleetmem_peer_requests_total", "Requests from peers.", () => Object.entries(traffic.requests));
  by("code", "fleetmem_peer_refusals_total", "Requests from peers that were refused.", () => traffic.refusals);
  by("direction", "fleetmem_peer_bytes_total", "Bytes through the peer port.", () => Object.entries(traffic.bytes));
  by("direction", "fleetmem_peer_frames_total", "Frames through the peer port.", () => Object.entries(traffic.frames));
  gauge(registry, {
    name: "fleetmem_peers_waiting",
    help: "Peers that hold a long poll.",
    read: () => traffic.waiting,
  });
}
