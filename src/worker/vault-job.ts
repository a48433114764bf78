import type { Uses } from "../call/parts.js";
import type { Cancel } from "../clock.js";
import { LIMITS } from "../limits.js";
import { unsentTo } from "../sync/vaults/lag.js";
import { isBucket } from "../sync/vaults/stores/file-store.js";
import type { Job } from "./worker.js";

/** Looks into each vault now and then, and soon after a write, once others have had time to join it in one file. */
export class VaultJob implements Job {
  private stopWatching: Cancel | undefined;
  private cancel: Cancel = () => {};
  private isGathering = false;

  constructor(
    private readonly parts: Uses<"clock" | "log" | "store" | "vaults">,
    private readonly onError: (error: unknown) => void,
  ) {}

  tick(): void {
    const { log, vaults } = this.parts;
    if (vaults.all().length === 0) this.stop();
    else if (!this.stopWatching) {
      this.stopWatching = log.watch((workspace) => {
        if (this.isGathering || vaults.of(workspace).length === 0) return;
        this.schedule(LIMITS.vaultGatherMs);
        this.isGathering = true;
      });
      this.schedule(0);
    }
  }

  stop(): void {
    this.stopWatching?.();
    this.stopWatching = undefined;
    this.isGathering = false;
    this.cancel();
  }

  private schedule(delayMs: number): void {
    this.cancel();
    this.cancel = this.parts.clock.after(delayMs, () => void this.syncDue().catch(this.onError), { background: true });
  }

  private async syncDue(): Promise<void> {
    const { vaults } = this.parts;
    this.isGathering = false;
    this.schedule(LIMITS.folderPollMs);
    const due = vaults.all().filter((vault) => {
      const isIdle = isBucket(vault.location) && vaults.hasSyncedWithin(vault, LIMITS.bucketPollMs);
      return !vaults.isBackingOff(vault) && (!isIdle || unsentTo(this.parts, vault) > 0);
    });
    await Promise.all(due.map((vault) => vaults.sync(vault)));
  }
}
