import type { Cancel, Clock } from "../clock.js";
import { LIMITS } from "../limits.js";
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
    this.cancel = this.clock.after(LIMITS.leaseRenewMs, () => this.start(), { background: true });
    try {
      if (!this.lease.claim()) {
        this.pause().catch(this.onError);
        return;
      }
      this.isWorking = true;
      for (const job of this.jobs) job.tick();
    } catch (error) {
      this.onError(error);
    }
  }

  async stop(): Promise<void> {
    this.cancel?.();
    await this.pause();
  }

  private async pause(): Promise<void> {
    if (!this.isWorking) return;
    this.isWorking = false;
    await Promise.all(this.jobs.map((job) => job.stop()));
  }
}
