import type { Store } from "../../store/store.js";

/** `network` is false where the caller has promised to stay off it. */
export type Recheck = (options: { network: boolean }) => Promise<void>;

/** Runs due obligations again, one pass at a time. While none is due it costs one look at an empty index. */
export class Rechecks {
  private last: Promise<void> = Promise.resolve();
  private isQueued = false;
  private isDialling = false;

  constructor(
    private readonly store: Store,
    private readonly recheck: Recheck,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** A round has left some workspaces caught up. */
  notice(): void {
    if (this.isQueued || this.isDialling || !this.isAnyDue()) return;
    this.isQueued = true;
    this.enqueue(() => {
      this.isQueued = false;
      return this.recheck({ network: true });
    });
  }

  /** For an exchange that a pass makes itself, which must not start the next pass. */
  async unnoticed<T>(exchange: () => Promise<T>): Promise<T> {
    this.isDialling = true;
    try {
      return await exchange();
    } finally {
      this.isDialling = false;
    }
  }

  /** Also takes up what another process left undone when it died after its catch-up. */
  async runDue(): Promise<void> {
    if (this.isAnyDue()) this.enqueue(() => this.recheck({ network: false }));
    await this.idle();
  }

  /** Resolves once the passes that were started so far have ended. */
  idle(): Promise<void> {
    return this.last;
  }

  private isAnyDue(): boolean {
    return this.store.sql("SELECT 1 FROM obligations WHERE due = 1 LIMIT 1").get() !== undefined;
  }

  private enqueue(pass: () => Promise<void>): void {
    this.last = this.last.then(pass).catch(this.onError);
  }
}
