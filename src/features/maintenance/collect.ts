import { isoTime, type Random } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import { countDue, reviewWindows } from "../../log/body-tables.js";
import { eraseExpired, retentionCutoff, watchClock } from "../../records/retention.js";
import { recordEvent } from "../../store/events.js";
import { asStorageError } from "../../store/failures.js";
import type { Home } from "../../store/home.js";
import type { Pacing } from "../../store/pace.js";
import { saveSetting } from "../../store/settings.js";
import { nextSnapshotFile, rotateSnapshots, type SnapshotKind, writeSnapshot } from "../../store/snapshots.js";
import { collectExpired, type ExpiryParts, findExpired, wantUnexpired } from "./expired.js";
import { withLockFile } from "./lock-file.js";

export interface SnapshotParts extends Pacing {
  home: Home;
  random: Random;
}

export interface Collection {
  /** Bodies that are past the window. */
  expired: number;
  erased: number;
  /** Null where nothing was erased. */
  snapshot: string | null;
  /** Older snapshots that made way for it. */
  rotated: string[];
  /** Set when a jump of the clock held the collection back. */
  pausedUntil: string | null;
}

export interface CollectOptions {
  force?: boolean | undefined;
  dryRun?: boolean | undefined;
  signal?: AbortSignal;
}

export async function takeManagedSnapshot(
  { home, store, clock, random }: SnapshotParts,
  kind: SnapshotKind,
  signal?: AbortSignal,
): Promise<{ snapshot: string; rotated: string[] }> {
  const snapshot = nextSnapshotFile(home, kind, clock.now());
  await writeSnapshot(store.file, snapshot, random, signal).catch((error) => {
    throw asStorageError(error, snapshot);
  });
  return { snapshot, rotated: rotateSnapshots(home, kind) };
}

/** Whether a collection goes ahead, on either store, and its report. */
export async function eraseIfDue(
  { expired, pausedUntil }: { expired: number; pausedUntil: number | undefined },
  { force, dryRun }: CollectOptions,
  erase: () => Promise<Partial<Collection>>,
): Promise<Collection> {
  const report = { expired, erased: 0, snapshot: null, rotated: [], pausedUntil: null };
  if (expired === 0) return report;
  if (pausedUntil !== undefined && !force) return { ...report, pausedUntil: isoTime(pausedUntil) };
  return dryRun ? report : { ...report, ...(await erase()) };
}

/** Nothing is erased unless a snapshot that holds it is on disk. */
async function collectNow(parts: SnapshotParts & ExpiryParts, options: CollectOptions): Promise<Collection> {
  const { dryRun, signal } = options;
  const { store, clock } = parts;
  const pausedUntil = watchClock(parts);
  const nowMs = clock.now();
  const cutoffMs = retentionCutoff(parts);
  reviewWindows(store, nowMs);
  if (!dryRun) await wantUnexpired(parts, signal);
  const memories = await findExpired(parts, nowMs);
  const erase = async (): Promise<Partial<Collection>> => {
    const taken = store.db.memory ? {} : await takeManagedSnapshot(parts, "gc", signal);
    const erased =
      (await eraseExpired(parts, cutoffMs, signal)) + (await collectExpired(parts, memories.refs, nowMs, signal));
    await store.writeAsync(() => {
      saveSetting(store, "collectedAt", clock.now());
      recordEvent(store, { type: "collected", at: clock.now(), detail: { erased } });
    });
    return { ...taken, erased };
  };
  return eraseIfDue({ expired: countDue(store, cutoffMs) + memories.bodies, pausedUntil }, options, erase);
}

/** A second collection waits for the first. Beside it, it would be safe, but would copy the whole database once more. */
export async function collect(parts: SnapshotParts & ExpiryParts, options: CollectOptions = {}): Promise<Collection> {
  const work = (): Promise<Collection> => collectNow(parts, options);
  if (options.dryRun || parts.store.db.memory) return work();
  const lock = { name: "collect.lock", waitMs: LIMITS.collectWaitMs, signal: options.signal };
  return (await withLockFile(parts, lock, work)) ?? work();
}
