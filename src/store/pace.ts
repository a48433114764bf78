import { type Clock, sleep } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { Store } from "./store.js";

const SMALLEST_COST = 20;
/** Code that has not run yet is several times slower, so the first transaction is small and the next ones grow. */
const FIRST_COST = 100;
const GROWTH = 2;
/** Other writers count as present for this long after one has committed. */
const COMPANY_MS = 5000;
const PAUSE_MS = 2 * LIMITS.lockPollMs;

/** The work of storing frames, in short memories. */
export function costOf(frames: number, changes: number, bytes: number): number {
  return 2 * frames + changes + bytes / 500;
}

/** Cuts long work into short transactions, with pauses between them, so that agents never wait long. */
export class Pace {
  /** The work that the next transaction may take on. */
  cost = FIRST_COST;
  private othersCommits: number;
  private companyAtMs = Number.NEGATIVE_INFINITY;
  private endedAtMs = 0;
  /** How long the lock has been held since the last pause. */
  private heldMs = 0;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {
    this.othersCommits = store.dataVersion() + store.groups;
  }

  /** Runs a transaction of this cost, and learns from the time that it takes. */
  run<T>(cost: number, transaction: () => T): Promise<T> {
    return this.turn(transaction, (startMs, tookMs) => this.learn(cost, startMs, tookMs));
  }

  /** Write transactions run one at a time, each in a turn of the event loop of its own. */
  turn<T>(transaction: () => T, onEnd?: (startMs: number, tookMs: number) => void): Promise<T> {
    const take = async (): Promise<T> => {
      await this.makeWay();
      let startMs = 0;
      const result = await this.store.writeAsync(() => {
        startMs = this.clock.now();
        return transaction();
      });
      this.endedAtMs = this.clock.now();
      const tookMs = Math.max(this.endedAtMs - startMs, 1);
      this.heldMs += tookMs;
      onEnd?.(startMs, tookMs);
      return result;
    };
    const result = this.last.then(take);
    this.last = result.catch(() => {});
    return result;
  }

  /** The lock has no queue: another process gets it only if it looks while the lock is free. */
  private makeWay(): Promise<void> {
    const freeMs = Math.abs(this.clock.now() - this.endedAtMs);
    if (freeMs < PAUSE_MS && this.heldMs < LIMITS.sliceMs / 2) return sleep(this.clock, 0);
    this.heldMs = 0;
    return sleep(this.clock, Math.max(PAUSE_MS - freeMs, 0));
  }

  private learn(cost: number, startMs: number, tookMs: number): void {
    const othersCommits = this.store.dataVersion() + this.store.groups;
    if (othersCommits !== this.othersCommits) this.companyAtMs = startMs;
    this.othersCommits = othersCommits;
    // Another process may be doing bulk work too, and an agent may then have to wait for a turn of each.
    const targetMs = Math.abs(startMs - this.companyAtMs) < COMPANY_MS ? LIMITS.sliceMs : LIMITS.bulkHoldMs;
    // A small remainder is mostly the cost of its commit, and says little.
    if (cost >= this.cost / 2 || tookMs > targetMs) {
      const fitting = Math.min((cost * targetMs) / tookMs, GROWTH * this.cost, LIMITS.bulkCost);
      this.cost = Math.max(fitting, SMALLEST_COST);
    }
  }
}

const paces = new WeakMap<Store, Pace>();

/** Bulk work is many calls, which share what they have learned. */
export function paceOf(store: Store, clock: Clock): Pace {
  const pace = paces.get(store) ?? new Pace(store, clock);
  paces.set(store, pace);
  return pace;
}

export interface Pacing {
  store: Store;
  clock: Clock;
}

/** True once a slice that began now has had its time. A jump of the clock, either way, ends it. */
function sliceTimer(clock: Clock): () => boolean {
  const startedAt = clock.now();
  return () => Math.abs(clock.now() - startedAt) >= LIMITS.sliceMs;
}

/** Repeats a small `step` until it returns false. For work that need not know the size of a transaction beforehand. */
export async function writeInSlices(
  { store, clock }: Pacing,
  step: () => boolean,
  signal?: AbortSignal,
): Promise<void> {
  const slice = (): boolean => {
    const isOver = sliceTimer(clock);
    while (step()) if (isOver()) return true;
    return false;
  };
  while (await paceOf(store, clock).turn(slice)) signal?.throwIfAborted();
}

/** For long work that holds no lock: await the result often, and other calls get their turn. */
export function pacer(clock: Clock, signal?: AbortSignal): () => Promise<void> | undefined {
  let isOver = sliceTimer(clock);
  const rest = async (): Promise<void> => {
    await sleep(clock, 0);
    signal?.throwIfAborted();
    isOver = sliceTimer(clock);
  };
  return () => (isOver() ? rest() : undefined);
}
