import { type Clock, sleepInBackground } from "../clock.js";
import { LIMITS } from "../limits.js";

/** Resolves to whether it made an exchange. */
type Visit = () => Promise<boolean>;

export interface Rotas {
  pushes: Rota;
  /** For what the peer probably has, or will send by itself. */
  repairs: Rota;
}

/** Makes a node's links take turns, so that writes gather into batches and its requests do not grow with the mesh. */
export class Rota {
  private last: Promise<void> = Promise.resolve();
  private waiting = 0;
  private pushedAt = Number.NEGATIVE_INFINITY;
  private heldAt = Number.NEGATIVE_INFINITY;
  private isBurst = false;

  constructor(
    private readonly clock: Clock,
    private readonly links: () => number,
  ) {}

  /** Runs `visit` when its turn comes. A slow or hanging peer holds up the others only for a while. */
  take(visit: Visit): Promise<unknown> {
    if (this.links() < 2) return visit();
    this.waiting++;
    const queuedAt = this.clock.now();
    const visited = this.last.then(() => this.lull(queuedAt)).then(() => ({ done: visit() }));
    this.last = visited.then(async ({ done }) => {
      const hasExchanged = await new Promise<boolean>((resolve) => {
        const cancel = this.clock.after(LIMITS.rotaTurnMs, () => resolve(false), { background: true });
        void done.then(resolve, () => resolve(false)).then(cancel);
      });
      if (hasExchanged) await sleepInBackground(this.clock, LIMITS.rotaPauseMs);
      this.waiting--;
    });
    return visited.then(({ done }) => done);
  }

  /** The same, except that news after a quiet time goes over every link at once. */
  takeUnlessQuiet(visit: Visit): Promise<unknown> {
    const isQuiet = this.waiting === 0 && this.ageOf(this.pushedAt) >= LIMITS.rotaQuietMs;
    if (!isQuiet && !this.isBurst) return this.take(visit);
    // Every link hears of an append in the same tick.
    this.isBurst = true;
    queueMicrotask(() => (this.isBurst = false));
    this.pushedAt = this.clock.now();
    return visit();
  }

  /** Frames are passing through the lead, so each turn waits for a lull, or else for as long as a long poll. */
  hold(): void {
    this.heldAt = this.clock.now();
  }

  private async lull(queuedAt: number): Promise<void> {
    while (this.ageOf(this.heldAt) < LIMITS.rotaLullMs && this.ageOf(queuedAt) < LIMITS.longPollMs)
      await sleepInBackground(this.clock, LIMITS.rotaLullMs / 5);
  }

  private ageOf(time: number): number {
    return Math.abs(this.clock.now() - time);
  }
}
