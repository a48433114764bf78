import type { Clock, Machine, Random } from "../clock.js";
import { LIMITS } from "../limits.js";
import { saveSetting, setting } from "../store/settings.js";
import type { Store } from "../store/store.js";

/** Picks one long-lived process as the worker. It only saves effort: two workers are harmless. */
export class Lease {
  private readonly holder: string;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    random: Random,
    private readonly machine: Machine,
    private readonly name: "lease" | "backgroundLease" | "extractorLease" = "lease",
  ) {
    this.holder = random(8).toString("hex");
  }

  worker(): "here" | "elsewhere" | undefined {
    const lease = setting(this.store, this.name);
    if (!lease) return undefined;
    if (lease.holder === this.holder) return "here";
    const isCurrent = Math.abs(this.clock.now() - lease.renewedAt) < LIMITS.leaseMs;
    // A killed worker need not be waited out, where its process can be looked for.
    return isCurrent && (lease.host !== this.machine.host || this.machine.isRunning(lease.pid))
      ? "elsewhere"
      : undefined;
  }

  /** Takes or renews the lease, unless another live process has it. Undefined if the write lock is held for long. */
  async claim(): Promise<boolean | undefined> {
    if (this.worker() === "elsewhere") return false;
    return this.store.writeNote(() => {
      if (this.worker() === "elsewhere") return false;
      const { host, pid } = this.machine;
      saveSetting(this.store, this.name, { holder: this.holder, host, pid, renewedAt: this.clock.now() });
      return true;
    });
  }

  async release(): Promise<void> {
    if (this.worker() !== "here") return;
    await this.store.writeNote(() => this.worker() === "here" && saveSetting(this.store, this.name, null));
  }
}
