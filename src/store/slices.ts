import { type Clock, sleep } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { Store } from "./store.js";

export interface Pacing {
  store: Store;
  clock: Clock;
}

/** True once a slice that began now has had its time. A jump of the clock, either way, ends it. */
function sliceTimer(clock: Clock): () => boolean {
  const startedAt = clock.now();
  return () => Math.abs(clock.now() - startedAt) >= LIMITS.sliceMs;
}

/**
 * Repeats a small `step` until it returns false, in short transactions. SQLite's lock has no queue, so the pause
 * between them is what lets another process write.
 */
export async function writeInSlices(
  { store, clock }: Pacing,
  step: () => boolean,
  signal?: AbortSignal,
): Promise<void> {
  const slice = (): boolean => {
    const isOver = sliceTimer(clock);
    while (step()) if (isOver()) return true;
    return false;
  };
  while (await store.writeAsync(slice)) {
    await sleep(clock, LIMITS.sliceMs);
    signal?.throwIfAborted();
  }
}

/** For long work that holds no lock: await the result often, and other calls get their turn. */
export function pacer(clock: Clock, signal?: AbortSignal): () => Promise<void> | undefined {
  let isOver = sliceTimer(clock);
  const rest = async (): Promise<void> => {
    await sleep(clock, 0);
    signal?.throwIfAborted();
    isOver = sliceTimer(clock);
  };
  return () => (isOver() ? rest() : undefined);
}
