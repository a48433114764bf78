import type { SnapshotParts } from "../features/maintenance/collect.js";
import type { ExpiryParts } from "../features/maintenance/expired.js";
import { keepProfile, type ProfileParts } from "../features/maintenance/profile.js";
import type { PurgeParts } from "../features/maintenance/purge.js";
import type { RebuildParts } from "../features/maintenance/rebuild.js";
import type { ReindexParts } from "../features/maintenance/reindex.js";
import { LIMITS } from "../limits.js";
import { readerId } from "../records/content.js";
import { collectionPeriodMs, watchClock } from "../records/retention.js";
import { setting } from "../store/settings.js";
import type { Job } from "./worker.js";

export type UpkeepParts = PurgeParts & SnapshotParts & RebuildParts & ProfileParts & ExpiryParts & ReindexParts;

/** A chore rests this many times as long as it ran, so that purges which keep coming cannot take over the node. */
const REST_FACTOR = 10;

/** Finishes purges and rebuilds, folds what an upgrade made readable, and collects. Its code is loaded only when something is due. */
export class UpkeepJob implements Job {
  private running: Promise<void> | undefined;
  /** Set while this process is the worker. */
  private working: AbortController | undefined;
  private rest = { since: 0, forMs: 0 };
  private lookedAt: number | undefined;
  private hasOpened = false;
  private opening: Promise<unknown> | undefined;

  constructor(
    private readonly parts: UpkeepParts,
    private readonly onError: (error: unknown) => void,
  ) {}

  tick(): void {
    this.working ??= new AbortController();
    watchClock(this.parts);
    keepProfile(this.parts);
    this.nudge();
  }

  /** Starts what is due without waiting for the next tick, as when frames have come in. */
  nudge(): void {
    const { clock } = this.parts;
    const signal = this.working?.signal;
    if (!signal || this.running || Math.abs(clock.now() - this.rest.since) < this.rest.forMs) return;
    const chore = this.hasPurges()
      ? () => this.finishPurges()
      : (this.dueRebuild(signal) ??
        this.dueReindex(LIMITS.reindexStintMs, signal) ??
        (this.isCollectionDue() && (() => this.collect(signal))));
    if (!chore) return;
    const startedAt = clock.now();
    const end = (isDone: boolean): void => {
      const forMs = Math.min(Math.abs(clock.now() - startedAt) * REST_FACTOR, LIMITS.upkeepRestMaxMs);
      this.rest = { since: clock.now(), forMs: isDone ? forMs : Math.max(forMs, LIMITS.upkeepRetryMs) };
      this.running = undefined;
    };
    this.running = chore().then(end, (error) => {
      if (!signal.aborted) this.onError(error);
      end(false);
    });
  }

  async stop(): Promise<void> {
    this.working?.abort();
    this.working = undefined;
    await this.running;
  }

  /** A process that is not the worker brings the views up to date before its first answer. */
  beforeCalls(): Promise<unknown> | undefined {
    if (this.hasOpened) return this.opening;
    this.hasOpened = true;
    try {
      this.opening = ((this.working ? undefined : this.dueRebuild()) ?? this.dueReindex(LIMITS.reindexFirstMs))?.()
        .catch(this.onError)
        .finally(() => (this.opening = undefined));
    } catch (error) {
      this.onError(error);
    }
    return this.opening;
  }

  /** With no worker to leave it to, a process does before it ends what must not wait for one. */
  async beforeClose(): Promise<void> {
    watchClock(this.parts);
    keepProfile(this.parts);
    if (this.hasPurges()) await this.finishPurges();
  }

  private dueRebuild(signal?: AbortSignal): (() => Promise<boolean>) | undefined {
    const { parts } = this;
    const { store, clock } = parts;
    const chore = (name: "resumeRebuild" | "foldUnread") => async (): Promise<boolean> => {
      await (await import("../features/maintenance/rebuild.js"))[name](parts, signal);
      return true;
    };
    const marked = setting(store, "rebuilding");
    if (marked) {
      const isAbandoned = !marked.isRefused && Math.abs(clock.now() - marked.activeAt) >= LIMITS.leaseMs;
      return isAbandoned ? chore("resumeRebuild") : undefined;
    }
    const [last] = store.values<[number | null]>("SELECT max(seq) FROM unread_frames").get() ?? [];
    if (!last) return undefined;
    const tried = setting(store, "unreadTried");
    return tried?.release === readerId() && tried.seq >= last ? undefined : chore("foldUnread");
  }

  private dueReindex(forMs: number, signal?: AbortSignal): (() => Promise<boolean>) | undefined {
    if (setting(this.parts.store, "reindexUpTo") === 0) return undefined;
    return async () => {
      await (await import("../features/maintenance/reindex.js")).reindexOlder(this.parts, forMs, signal);
      return true;
    };
  }

  private hasPurges(): boolean {
    return this.parts.store.sql("SELECT 1 FROM pending_purges").get() !== undefined;
  }

  private async finishPurges(): Promise<boolean> {
    return (await import("../features/maintenance/purge.js")).finishPurges(this.parts);
  }

  /** Each collection costs a snapshot, so there is one a day, or one a window where that is shorter. */
  private isCollectionDue(): boolean {
    const { store, clock } = this.parts;
    const everyMs = collectionPeriodMs(setting(store, "retention"));
    const isPast = (since: number | null | undefined, waitMs: number): boolean =>
      Math.abs(clock.now() - (since ?? -Infinity)) >= waitMs;
    return (
      isPast(this.lookedAt, Math.min(everyMs, LIMITS.clockNoteMs)) && isPast(setting(store, "collectedAt"), everyMs)
    );
  }

  private async collect(signal: AbortSignal): Promise<boolean> {
    this.lookedAt = this.parts.clock.now();
    const anything = `SELECT 1 FROM retired_bodies UNION ALL SELECT 1 FROM expired_bodies
      UNION ALL SELECT 1 FROM records INDEXED BY records_expiring WHERE expires_at IS NOT NULL`;
    if (!this.parts.store.sql(anything).get()) return true;
    await (await import("../features/maintenance/collect.js")).collect(this.parts, { signal });
    return true;
  }
}
