import type { Cancel, Clock } from "../clock.js";
import { LIMITS } from "../limits.js";
import { isHomeLost } from "../store/failures.js";
import type { Lease } from "./lease.js";

/** Background work that only the lease's holder does. */
export interface Job {
  /** Called when the lease is taken and each time it is renewed. It starts what is due, and returns at once. */
  tick(): void;
  /** Called when the lease is lost or the node closes. A later `tick` starts the job again. */
  stop(): void | Promise<void>;
}

/** Runs the jobs whenever this process holds the lease. */
export class Worker {
  private cancel: Cancel | undefined;
  private isWorking = false;

  constructor(
    private readonly lease: Lease,
    private readonly clock: Clock,
    private readonly jobs: readonly Job[],
    private readonly onError: (error: unknown) => void,
  ) {}

  start(): void {
    this.cancel?.();
    const renewal = this.clock.after(LIMITS.leaseRenewMs, () => this.start(), { background: true });
    this.cancel = renewal;
    const isLatest = (): boolean => this.cancel === renewal;
    this.lease
      .claim()
      // While the lock is held, jobs go on as they are and start nothing new.
      .then((isHeld) => (isLatest() && isHeld !== undefined ? this.follow(isHeld) : undefined))
      .catch((error) => {
        this.onError(error);
        // A full disk must not stop the pushing of what is on it. A home that is no longer this process's does.
        if (isHomeLost(error)) this.stop().catch(this.onError);
      });
  }

  async stop(): Promise<void> {
    this.cancel?.();
    this.cancel = undefined;
    await this.pause();
  }

  private async follow(isHeld: boolean): Promise<void> {
    if (!isHeld) return this.pause();
    this.isWorking = true;
    for (const job of this.jobs) job.tick();
  }

  private async pause(): Promise<void> {
    if (!this.isWorking) return;
    this.isWorking = false;
    await Promise.all(this.jobs.map((job) => job.stop()));
  }
}
