import { join } from "node:path";
import type { CliHome, Defer } from "../../scripts/fleet/home.js";
import { CLI } from "../../scripts/fleet/processes.js";
import type { NewHome } from "../../scripts/fleet/stage.js";
import { type Build, setup as buildReleases, RELEASES } from "../../test/lanes/release/builds.js";
import { BareFts } from "../recall/bare.js";
import { IDENTITY, type Opened, openHome } from "./product.js";
import type { Row } from "./row.js";
import { copyFolder, type Stock } from "./stock.js";

export interface Plan {
  /** Ascending. */
  sizes: number[];
  /** The sizes at which whole stores are imported, synced and rebuilt while the clock runs. */
  bulkSizes: number[];
  /** The share of the full number of rounds. */
  effort: number;
  stock: Stock;
  /** A folder of labelled questions, with their memories. */
  data: string;
  /** The paths of the native programs to compare with, where given. */
  engram?: string;
  aiMemory?: string;
}

/** Measures one group of rows. */
export type Group = (bench: Bench) => AsyncIterable<Row>;

const ENV = { FLEETMEM_AGENT: IDENTITY.agent, FLEETMEM_WORKSPACE: IDENTITY.workspace, FLEETMEM_SESSION: "live" };

/** This checkout's build, and release 1. */
export type Side = "ours" | "released";

let homesMade = 0;

/** What one group works with. All that it opens here is closed and removed when the group ends. */
export class Bench {
  constructor(
    readonly plan: Plan,
    private readonly newHome: NewHome,
    readonly defer: Defer,
    /** The command of the build that is measured. */
    readonly cli = CLI,
  ) {}

  /** Makes the same thing with this build and then with release 1, which is built on first use. */
  async sides<Made>(make: (bench: Bench) => Made | Promise<Made>): Promise<Record<Side, Made>> {
    buildReleases();
    const released = new Bench(this.plan, this.newHome, this.defer, (RELEASES[0] as Build).cli);
    return { ours: await make(this), released: await make(released) };
  }

  rounds(full: number): number {
    return Math.ceil(full * this.plan.effort);
  }

  emptyHome(): CliHome {
    return this.newHome(String(homesMade++), ENV, this.cli);
  }

  /** A path at which there is nothing yet. */
  scratch(): string {
    return this.emptyHome().dir;
  }

  async home(size: number): Promise<CliHome> {
    const home = this.emptyHome();
    copyFolder(await this.plan.stock.home(size, this.cli), home.dir);
    return home;
  }

  async open(home: CliHome): Promise<Opened> {
    const node = await openHome(home.dir, this.cli);
    this.defer(node.close);
    return node;
  }

  async bare(size: number): Promise<BareFts> {
    const bare = new BareFts(join(copyFolder(await this.plan.stock.bare(size), this.scratch()), "bare.db"));
    this.defer(async () => bare.close());
    return bare;
  }
}
