import { join } from "node:path";
import type { CliHome, Defer } from "../../scripts/fleet/home.js";
import type { NewHome } from "../../scripts/fleet/stage.js";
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
}

/** Measures one group of rows. */
export type Group = (bench: Bench) => AsyncIterable<Row>;

const ENV = { FLEETMEM_AGENT: IDENTITY.agent, FLEETMEM_WORKSPACE: IDENTITY.workspace, FLEETMEM_SESSION: "live" };

/** What one group works with. All that it opens here is closed and removed when the group ends. */
export class Bench {
  private made = 0;

  constructor(
    readonly plan: Plan,
    private readonly newHome: NewHome,
    readonly defer: Defer,
  ) {}

  rounds(full: number): number {
    return Math.ceil(full * this.plan.effort);
  }

  emptyHome(): CliHome {
    return this.newHome(String(this.made++), ENV);
  }

  /** A path at which there is nothing yet. */
  scratch(): string {
    return this.emptyHome().dir;
  }

  async home(size: number): Promise<CliHome> {
    const home = this.emptyHome();
    copyFolder(await this.plan.stock.home(size), home.dir);
    return home;
  }

  async open(home: CliHome): Promise<Opened> {
    const node = await openHome(home.dir);
    this.defer(node.close);
    return node;
  }

  async bare(size: number): Promise<BareFts> {
    const bare = new BareFts(join(copyFolder(await this.plan.stock.bare(size), this.scratch()), "bare.db"));
    this.defer(async () => bare.close());
    return bare;
  }
}
