import type { BackupParts } from "../features/maintenance/backups/back-up.js";
import { isBackupDue, retryMs } from "../features/maintenance/backups/schedule.js";
import { setting } from "../store/settings.js";
import type { Job } from "./worker.js";

/** Makes the scheduled backups. It is apart from the upkeep, so that a slow drive holds up no other chore. */
export class BackupJob implements Job {
  private run: { stop: AbortController; ended: Promise<unknown> } | undefined;
  /** For a failure that the database could not note, as when the home's own disk is full. */
  private failedAt = -Infinity;

  constructor(
    private readonly parts: BackupParts,
    private readonly onError: (error: unknown) => void,
  ) {}

  tick(): void {
    const { clock, store } = this.parts;
    if (this.run || !isBackupDue(this.parts)) return;
    const { since } = setting(store, "backups");
    if (this.failedAt > since && Math.abs(clock.now() - this.failedAt) < retryMs(store)) return;
    const stop = new AbortController();
    const ended = import("../features/maintenance/backups/back-up.js")
      .then(({ backUp }) => backUp(this.parts, stop.signal))
      .catch((error) => {
        if (stop.signal.aborted) return;
        this.failedAt = clock.now();
        this.onError(error);
      })
      .finally(() => (this.run = undefined));
    this.run = { stop, ended };
  }

  async stop(): Promise<void> {
    this.run?.stop.abort();
    await this.run?.ended;
  }
}
