import { readFileSync } from "node:fs";
import pLimit from "p-limit";
import type { CliHome } from "../../scripts/fleet/home.js";
import { libraryOf, type Served } from "../../scripts/fleet/processes.js";
import type { Fingerprint, Workspace } from "../../src/names.js";
import { rosterLogOf } from "../../src/roster/grant.js";
import { framesOf } from "./deliveries.js";
import { Edge } from "./edge.js";

const AT_ONCE = 16;

/** One `serve` process and its edges. Linux only: it reads /proc. */
export class Hub {
  private readonly edges: Edge[] = [];
  private readonly pid: number;
  private following: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly home: CliHome,
    readonly served: Served,
  ) {
    this.pid = served.child.pid as number;
  }

  /** A new edge joins for each entry, with a grant for that workspace. */
  async admit(workspaces: readonly Workspace[]): Promise<Edge[]> {
    const options = { home: this.home.dir, store: this.home.env.FLEETMEM_STORE, worker: false };
    const admin = await (await libraryOf(this.home.cli)).open(options);
    for (const workspace of workspaces) {
      this.edges.push(new Edge(workspace, (await admin.invite({ workspaces: [workspace] })).token));
    }
    await admin.close();
    await pLimit(AT_ONCE).map(this.edges, (edge, n) => edge.join(`edge-${n}`));
    await this.edges[0]?.readRoster(rosterLogOf(this.served.fingerprint as Fingerprint));
    return this.edges;
  }

  /** The first edge of each workspace writes to it, and all then follow it. */
  async connect(edges: readonly Edge[]): Promise<void> {
    const isFirst = (edge: Edge): boolean => edges.find(({ workspace }) => workspace === edge.workspace) === edge;
    await pLimit(AT_ONCE).map(edges, (edge) => edge.sync(isFirst(edge) ? framesOf(edge, 1) : []));
    this.following = Promise.all(edges.map((edge) => edge.follow()));
  }

  async close(): Promise<void> {
    for (const edge of this.edges) edge.close();
    await Promise.all([this.following, this.served.stop()]);
  }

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
