import type { Uses } from "../../call/parts.js";
import { writeInSlices } from "../../store/pace.js";
import { saveSetting, setting } from "../../store/settings.js";

export type ReindexParts = Uses<"clock" | "projector" | "records" | "store">;

const RECORDS_PER_STEP = 32;

/**
 * After a migration, takes each record through the views again, newest first, for about `forMs`. Unlike a rebuild it
 * empties nothing: until its turn, a record is found as the last release found it, and it keeps its vectors.
 */
export async function reindexOlder(parts: ReindexParts, forMs: number, signal?: AbortSignal): Promise<void> {
  const { store, records, projector, clock } = parts;
  const startedAt = clock.now();
  const step = (): boolean => {
    const last = setting(store, "reindexUpTo");
    if (last === 0) return false;
    const rest = Math.max(0, last - RECORDS_PER_STEP);
    projector.refresh(records.rowsAfter(rest, last - rest).filter(({ ref }) => ref <= last));
    saveSetting(store, "reindexUpTo", rest);
    return rest > 0 && Math.abs(clock.now() - startedAt) < forMs;
  };
  await writeInSlices(parts, step, signal);
}
