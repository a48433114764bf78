import { type Cancel, type Clock, within } from "../clock.js";
import { LIMITS } from "../limits.js";

/** What one try for the write lock came to. `busy` is the error for a caller who cannot wait longer. */
export type Attempt<T> = { result: T } | { busy: unknown };

interface Transactions {
  /** Runs `work` in a transaction if the lock is free right now. */
  attempt<T>(work: () => T, isDurable: boolean): Attempt<T>;
  savepoint<T>(work: () => T): T;
  isInTransaction(): boolean;
}

interface QueuedWrite {
  work: () => unknown;
  isDurable: boolean;
  queuedAt: number;
  resolve: (result: never) => void;
  reject: (error: unknown) => void;
}

/** The writes of one connection that wait their turn, in order, without holding up the event loop. */
export class WriteQueue {
  /** How many commits it has made of writes that were queued. */
  groups = 0;
  patienceMs: number = LIMITS.busyTimeoutMs;
  private writes: QueuedWrite[] = [];
  private cancel: Cancel | undefined;
  /** Since when queued writes have found another process holding the lock. */
  private busySince: number | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly transactions: Transactions,
  ) {}

  grouped<T>(work: () => T, isDurable = true): Promise<T> {
    return new Promise((resolve, reject) => {
      this.writes.push({ work, isDurable, queuedAt: this.clock.now(), resolve, reject });
      this.cancel ??= this.clock.after(0, () => this.flush());
    });
  }

  async now<T>(work: () => T): Promise<T> {
    const attempt = this.attemptNow(work, true);
    return attempt ? attempt.result : this.grouped(work);
  }

  async briefly<T>(work: () => T): Promise<T | undefined> {
    const attempt = this.attemptNow(work, false);
    if (attempt) return attempt.result;
    // Once the lock has been held for long, nobody waits for bookkeeping at all.
    return within(this.clock, LIMITS.bookkeepingWaitMs - this.ageOf(this.busySince), this.grouped(work, false));
  }

  isStuck(): boolean {
    return this.writes.length > 0 && this.ageOf(this.busySince) >= LIMITS.bookkeepingWaitMs;
  }

  /** Commits what is queued if the lock is free, and fails it otherwise. */
  close(): void {
    this.cancel?.();
    this.patienceMs = 0;
    if (this.writes.length > 0) this.flush();
  }

  private ageOf(time: number | undefined): number {
    return time === undefined ? 0 : Math.abs(this.clock.now() - time);
  }

  /** Undefined if the write must queue: the lock is held, or earlier writes already wait for it. */
  private attemptNow<T>(work: () => T, isDurable: boolean): { result: T } | undefined {
    const { transactions } = this;
    if (transactions.isInTransaction()) return { result: transactions.savepoint(work) };
    if (this.busySince !== undefined && this.writes.length > 0) return undefined;
    const attempt = transactions.attempt(work, isDurable);
    this.busySince = "busy" in attempt ? (this.busySince ?? this.clock.now()) : undefined;
    return "busy" in attempt ? undefined : attempt;
  }

  private flush(): void {
    const { transactions } = this;
    const group = this.writes;
    this.writes = [];
    this.cancel = undefined;
    const run = ({ work, resolve, reject }: QueuedWrite): (() => void) => {
      try {
        const result = group.length === 1 ? work() : transactions.savepoint(work);
        return () => resolve(result as never);
      } catch (error) {
        // A lone write has no savepoint, and SQLite itself ends the transaction on a full disk.
        if (group.length === 1 || !transactions.isInTransaction()) throw error;
        return () => reject(error);
      }
    };
    try {
      const isDurable = group.some((write) => write.isDurable);
      const attempt = transactions.attempt(() => group.map(run), isDurable);
      if ("busy" in attempt) {
        this.waitOn(group, attempt.busy);
        return;
      }
      this.groups++;
      for (const finish of attempt.result) finish();
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
    this.busySince = undefined;
  }

  private waitOn(group: QueuedWrite[], busy: unknown): void {
    this.busySince ??= this.clock.now();
    const firstPatient = group.findIndex(({ queuedAt }) => this.ageOf(queuedAt) < this.patienceMs);
    for (const { reject } of group.splice(0, firstPatient < 0 ? group.length : firstPatient)) reject(busy);
    this.writes = group;
    if (group.length > 0) this.cancel = this.clock.after(LIMITS.lockPollMs, () => this.flush());
  }
}
