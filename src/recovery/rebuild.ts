import { checkViews, type Mismatch, type TallyGap } from "../audit/check-views.js";
import { atOneMoment, type Moment } from "../audit/moment.js";
import type { Cancel } from "../clock.js";
import { invariant } from "../errors.js";
import { LIMITS } from "../limits.js";
import { isUnread, type RecordFolder } from "../records/folder.js";
import { listingOf } from "../records/record.js";
import { listedKindOf, type RecordView, viewEntryOf } from "../records/view.js";
import { recordEvent } from "../store/events.js";
import { saveSetting, setting } from "../store/settings.js";
import { pacer, writeInSlices } from "../store/slices.js";
import { type MendParts, mend } from "./mend.js";

export interface RebuildParts extends MendParts {
  folder: RecordFolder;
  views: readonly RecordView[];
}

export interface Rebuilt {
  /** Differences between the log and the views that were mended. */
  mended: number;
  /** Records in the new text index. */
  indexed: number;
}

/** Frames are mended first, then what rests on them, then tallies. The rest allow for writes made meanwhile. */
const MOST_ROUNDS = 8;
const MENDS_PER_BATCH = 1000;
const RECORDS_PER_STEP = 8;

/** Mends what one moment shows, and returns how much that was. */
async function mendRound(parts: RebuildParts, moment: Moment, signal: AbortSignal | undefined): Promise<number> {
  const { store, folder } = parts;
  const batch: Mismatch[] = [];
  const gaps: TallyGap[] = [];
  let mended = 0;
  const flush = async (): Promise<void> => {
    const mismatches = batch.splice(0).reverse();
    mended += mismatches.length;
    const step = (): boolean => {
      mend(parts, mismatches.pop() as Mismatch);
      return mismatches.length > 0;
    };
    if (mismatches.length > 0) await writeInSlices(parts, step, signal);
  };
  for (const mismatch of checkViews(moment)) {
    if (mismatch?.of === "tally") gaps.push(mismatch.gap);
    else if (mismatch && batch.push(mismatch) === MENDS_PER_BATCH) await flush();
    await moment.pace();
  }
  await flush();
  if (mended > 0 || gaps.length === 0) return mended;

  // A gap is added, not assigned, so later writes keep their share. Of two rebuilds at once only one may add it.
  const before = setting(moment.store, "talliesMended");
  store.write(() => {
    if (setting(store, "talliesMended") !== before) return;
    saveSetting(store, "talliesMended", before + 1);
    for (const gap of gaps) folder.saveTally(gap.log, gap);
  });
  return gaps.length;
}

/** Zeroing every freed page would hold the lock for long. A purge rewrites the database, free pages and all. */
function clearViews({ store, views }: RebuildParts): void {
  store.db.exec("PRAGMA secure_delete = FAST");
  try {
    for (const view of views) view.clear();
  } finally {
    store.db.exec("PRAGMA secure_delete = ON");
  }
}

/** Empties the further views and refills them by ascending ref. The folder keeps those that are done up to date. */
async function reindex(parts: RebuildParts, signal: AbortSignal | undefined): Promise<number> {
  const { store, records, views, clock } = parts;
  let isCleared = false;
  let indexed = 0;
  const step = (): boolean => {
    if (!isCleared) clearViews(parts);
    const after = isCleared ? setting(store, "rebuilding")?.indexedTo : 0;
    isCleared = true;
    // Another process has finished it.
    if (after === undefined || after === null) return false;
    const rows = records.rowsAfter(after, RECORDS_PER_STEP);
    const entries = rows.flatMap((row) => {
      const listing = listedKindOf(row.kind) && listingOf(records.state(row));
      return listing ? viewEntryOf(row, listing) : [];
    });
    for (const view of views) view.add(entries);
    indexed += entries.length;
    const last = rows.at(-1);
    saveSetting(store, "rebuilding", last ? { indexedTo: last.ref, activeAt: clock.now() } : null);
    return last !== undefined;
  };
  await writeInSlices(parts, step, signal);
  return indexed;
}

/** Marks the rebuild as under way until it is cancelled. A mark that goes stale tells the next process to take over. */
function keepMarked({ store, clock }: RebuildParts): Cancel {
  const mark = (isFirst: boolean): void => {
    store.write(() => {
      const marked = setting(store, "rebuilding");
      if (marked || isFirst)
        saveSetting(store, "rebuilding", { indexedTo: marked?.indexedTo ?? null, activeAt: clock.now() });
    });
  };
  const renewLater = (): Cancel => clock.after(LIMITS.leaseRenewMs, renew, { background: true });
  const renew = (): void => {
    cancel = renewLater();
    try {
      mark(false);
    } catch {
      // The rebuild's own next write reports the fault.
    }
  };
  // The timer comes second: if this write fails, nobody is left to cancel it.
  mark(true);
  let cancel = renewLater();
  return () => cancel();
}

/** Makes every view agree with the log, while other processes go on reading and writing. */
export async function rebuildViews(parts: RebuildParts, signal?: AbortSignal): Promise<Rebuilt> {
  const { store, clock } = parts;
  const stopMarking = keepMarked(parts);
  try {
    let mended = 0;
    for (let round = 0, found = 1; found > 0; round++, mended += found) {
      invariant(round < MOST_ROUNDS, "mending the views comes to an end");
      found = await atOneMoment(parts, (moment) => mendRound(parts, moment, signal), signal);
    }
    const indexed = await reindex(parts, signal);
    recordEvent(store, { type: "rebuilt", at: clock.now(), detail: { mended } });
    return { mended, indexed };
  } finally {
    stopMarking();
  }
}

/** Rebuilds if `release` can read a frame that an earlier one could not. Each release tries each frame once. */
export async function foldUnread(parts: RebuildParts, release: string, signal?: AbortSignal): Promise<void> {
  const { store, frames, clock } = parts;
  const pace = pacer(clock, signal);
  const tried = setting(store, "unreadTried");
  const unread = store
    .sql<{ seq: number; log: number; position: number }>(
      "SELECT seq, log, position FROM unread_frames CROSS JOIN frames USING (seq) WHERE seq > ? ORDER BY seq",
    )
    .all(tried?.release === release ? tried.seq : 0);
  for (const { log, position } of unread) {
    if (frames.after(log, position - 1, 1).some((stored) => !isUnread(stored))) {
      await rebuildViews(parts, signal);
      break;
    }
    await pace();
  }
  saveSetting(store, "unreadTried", { release, seq: unread.at(-1)?.seq ?? tried?.seq ?? 0 });
}
