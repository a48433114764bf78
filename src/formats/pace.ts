import { type Clock, sleep } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { Store } from "../store/store.js";

const SMALLEST_COST = 20;
/** SQLite's busy handler looks for the lock at least this often during a writer's first 100 ms of waiting. */
const BUSY_POLL_MS = 25;
/** Other writers count as present for this long after one has committed. */
const COMPANY_MS = 5000;

/** Sizes an import's transactions by how long the last one took, so that agents' writes never wait long. */
export class Pace {
  /** The work that the next transaction may take on, in short memories. */
  cost: number = LIMITS.importSliceCost / 2;
  private dataVersion: number;
  private companyAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {
    this.dataVersion = store.dataVersion();
  }

  async run<T>(cost: number, transaction: () => T): Promise<T> {
    const dataVersion = this.store.dataVersion();
    if (dataVersion !== this.dataVersion) this.companyAtMs = this.clock.now();
    this.dataVersion = dataVersion;
    // The lock has no queue: another process gets it only if it looks while the lock is free.
    const hasCompany = Math.abs(this.clock.now() - this.companyAtMs) < COMPANY_MS;
    await sleep(this.clock, hasCompany ? BUSY_POLL_MS : 0);

    const startMs = this.clock.now();
    const result = transaction();
    const tookMs = Math.max(this.clock.now() - startMs, 1);
    const targetMs = hasCompany ? LIMITS.importHoldMs / 2 : LIMITS.importHoldMs;
    // A small remainder is mostly the cost of its commit, and says little.
    if (cost >= this.cost / 2) {
      this.cost = Math.min(Math.max((cost * targetMs) / tookMs, SMALLEST_COST), LIMITS.importSliceCost);
    }
    return result;
  }
}

const paces = new WeakMap<Store, Pace>();

/** An import is many calls, which share what they have learned. */
export function paceOf(store: Store, clock: Clock): Pace {
  const pace = paces.get(store) ?? new Pace(store, clock);
  paces.set(store, pace);
  return pace;
}
