import { statfsSync } from "node:fs";
import { Counter, Histogram, Registry } from "prom-client";
import type { Uses } from "../call/parts.js";
import { FleetmemError } from "../errors.js";
import type { GuardReport } from "../features/guard/shapes.js";
import { VERDICTS } from "../features/guard/verdict.js";
import { QUEUE as INBOX } from "../features/messages/kinds.js";
import { QUEUE } from "../features/tasks/kinds.js";
import { countIn } from "../features/tasks/queue.js";
import { STATES } from "../features/tasks/report.js";
import { addTraffic, counter, gauge, processRegistry } from "../monitoring/registry.js";
import type { Workspace } from "../names.js";
import type { Node } from "../node.js";
import { recordsIn } from "../records/workspace-records.js";
import { failuresCounted } from "../store/counters.js";
import { setting } from "../store/settings.js";
import type { Traffic } from "../sync/server/traffic.js";
import type { Api } from "./context.js";
import { callerOf, type Gate } from "./gate.js";
import { addStatus } from "./status-metrics.js";

const BUCKETS_SEC = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** Times every call in this process, whether it came over REST or MCP. */
function addCalls(registry: Registry, node: Node): void {
  const registers = [registry];
  const durations = new Histogram({
    name: "fleetmem_call_duration_seconds",
    help: "How long this process took to answer a call.",
    labelNames: ["operation"],
    buckets: BUCKETS_SEC,
    registers,
  });
  const failures = new Counter({
    name: "fleetmem_call_failures_total",
    help: "Calls to this process that ended in an error.",
    labelNames: ["operation", "code"],
    registers,
  });
  // The other verdicts are counted in the database. This one is not, so that a healthy read writes nothing.
  let available = 0;
  node.watchCalls((operation) => {
    const startedAt = performance.now();
    return (outcome) => {
      durations.observe({ operation }, (performance.now() - startedAt) / 1000);
      if (outcome instanceof FleetmemError) failures.inc({ operation, code: outcome.code });
      else if ((outcome as { guard?: GuardReport } | undefined)?.guard?.verdict === "PEER_AVAILABLE") available++;
    };
  });
  counter(registry, {
    name: "fleetmem_guard_verdicts_total",
    help: "Verdicts on fresh reads: PEER_AVAILABLE in this process, the others in every process on the node.",
    labelNames: ["verdict"],
    read: () =>
      VERDICTS.map((verdict) => [
        { verdict },
        verdict === "PEER_AVAILABLE" ? available : failuresCounted(node.parts.store, verdict),
      ]),
  });
}

function addStore(registry: Registry, { store, home }: Uses<"home" | "store">): void {
  const number = (query: string): number => store.sql<{ value: number }>(query).get()?.value ?? 0;
  const add = (name: string, help: string, read: () => number): void => gauge(registry, { name, help, read });
  counter(registry, {
    name: "fleetmem_quorum_failures_total",
    help: "Writes that too few nodes confirmed, in every process on the node.",
    read: () => failuresCounted(store, "quorum_not_met"),
  });
  gauge(registry, {
    name: "fleetmem_obligations",
    help: "Stale reads that wait to be checked again, or to be reconciled.",
    labelNames: ["state"],
    read: () =>
      ["pending", "diverged"].map((state) => [
        { state },
        store.sql<{ count: number }>("SELECT count(*) AS count FROM obligations WHERE state = ?").get(state)?.count ??
          0,
      ]),
  });
  add("fleetmem_unread_messages", "Messages that a named recipient has yet to deal with, once for each.", () =>
    number(
      `SELECT count(*) AS value FROM logs l CROSS JOIN queues q ON q.log = l.id WHERE name GLOB '${INBOX.unread("*")}'`,
    ),
  );
  add("fleetmem_retention_seconds", "The retention window.", () => setting(store, "retention") / 1000);
  add("fleetmem_database_bytes", "The size of the database.", () =>
    number("SELECT page_count * page_size AS value FROM pragma_page_count, pragma_page_size"),
  );
  add("fleetmem_disk_free_bytes", "Free space on the home's disk.", () => {
    const { bavail, bsize } = statfsSync(home.dir);
    return bavail * bsize;
  });
}

/** Only for workspaces that have had a task, so that the others add no series. */
function addTasks(registry: Registry, parts: Uses<"records" | "store">, workspaces: readonly { name: string }[]): void {
  const read = () =>
    workspaces.flatMap(({ name: workspace }) => {
      const reader = recordsIn(parts, workspace as Workspace);
      const counts = STATES.map((state) => [{ workspace, state }, countIn(reader, QUEUE.state(state))] as const);
      return counts.some(([, count]) => count > 0) ? counts : [];
    });
  gauge(registry, {
    name: "fleetmem_tasks",
    help: "Tasks, by their last step.",
    labelNames: ["workspace", "state"],
    read,
  });
}

/** Adds `/metrics`. A token sees the workspaces there that it would see in `status`. */
export function serveMetrics(app: Api, gate: Gate, node: Node, traffic?: Traffic): void {
  const registry = processRegistry();
  addCalls(registry, node);
  addStore(registry, node.parts);
  if (traffic) addTraffic(registry, traffic);

  app.get("/metrics", async (exchange) => {
    const status = await node.call("status", {}, callerOf(gate.admit(exchange), {}));
    const scrape = Registry.merge([registry]);
    addStatus(scrape, status, node.parts.clock.now());
    addTasks(scrape, node.parts, status.workspaces);
    const headers = { "content-type": scrape.contentType, "cache-control": "no-store" };
    return new Response(await scrape.metrics(), { headers });
  });
}
