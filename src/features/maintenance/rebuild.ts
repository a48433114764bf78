import type { Cancel } from "../../clock.js";
import { FleetmemError, invariant } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { soundBodies } from "../../log/body.js";
import { eraseBody, lastPendingPurge } from "../../log/body-tables.js";
import type { NodeKey } from "../../log/keys.js";
import { type StoredFrame, slotOf } from "../../log/sqlite-frames.js";
import { readerId } from "../../records/content.js";
import { foldableChanges, listedKindOf } from "../../records/kinds.js";
import type { RecordRow } from "../../records/model.js";
import { isUnread } from "../../records/projector.js";
import { listingOf } from "../../records/record.js";
import type { Records } from "../../records/records.js";
import { addToTally } from "../../records/tables.js";
import { type RecordView, type ViewEntry, viewEntryOf } from "../../records/view.js";
import { recordEvent } from "../../store/events.js";
import { runOffThread } from "../../store/off-thread.js";
import { writeInSlices } from "../../store/pace.js";
import { saveSetting, setting } from "../../store/settings.js";
import type { LateProposals } from "../documents/late-proposals.js";
import { requireSoundLog } from "./audit/check-log.js";
import { checkViews, type Mismatch, type TallyGap } from "./audit/check-views.js";
import { type ReadSnapshot, withReadSnapshot } from "./audit/read-snapshot.js";
import { type MendParts, mend } from "./mend.js";

export interface RebuildParts extends MendParts {
  key: NodeKey;
  lateProposals: LateProposals;
  views: readonly RecordView[];
}

export interface Rebuilt {
  frames: number;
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
async function mendRound(
  parts: RebuildParts,
  snapshot: ReadSnapshot,
  signal: AbortSignal | undefined,
): Promise<number> {
  const { store } = parts;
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
  for (const mismatch of checkViews(snapshot)) {
    if (mismatch?.of === "tally") gaps.push(mismatch.gap);
    else if (mismatch && batch.push(mismatch) === MENDS_PER_BATCH) await flush();
    await snapshot.pace();
  }
  await flush();
  if (mended > 0 || gaps.length === 0) return mended;

  // A gap is added, not assigned, so later writes keep their share. Of two rebuilds at once only one may add it.
  const before = setting(snapshot.store, "talliesMended");
  await store.writeAsync(() => {
    if (setting(store, "talliesMended") !== before) return;
    saveSetting(store, "talliesMended", before + 1);
    for (const gap of gaps) addToTally(store, gap.log, gap);
  });
  return gaps.length;
}

/** Zeroing every freed page would hold the lock for long. A later purge wipes them, but one under way may be past them. */
function clearViews({ store, views }: RebuildParts): void {
  if (lastPendingPurge(store) === 0) store.db.exec("PRAGMA secure_delete = FAST");
  try {
    for (const view of views) view.clear();
  } finally {
    store.db.exec("PRAGMA secure_delete = ON");
  }
}

function entriesOf(records: Records, rows: readonly RecordRow[]): ViewEntry[] {
  return rows.flatMap((row) => {
    const listing = listedKindOf(row.kind) && listingOf(records.state(row));
    return listing ? viewEntryOf(row, listing) : [];
  });
}

/** Empties the further views and refills them by ascending ref. The projector keeps those that are done up to date. */
async function reindex(parts: RebuildParts, signal: AbortSignal | undefined): Promise<number> {
  const { store, records, views, clock } = parts;
  let isCleared = false;
  let indexed = 0;
  const add = (rows: readonly RecordRow[]): void => {
    const entries = entriesOf(records, rows);
    for (const view of views) view.add(entries);
    indexed += entries.length;
  };
  const step = (): boolean => {
    if (!isCleared) clearViews(parts);
    const after = isCleared ? setting(store, "rebuilding")?.indexedTo : 0;
    isCleared = true;
    // Another process has finished it.
    if (after === undefined || after === null) return false;
    const rows = records.rowsAfter(after, RECORDS_PER_STEP);
    for (const view of views) for (const row of rows) view.reset?.(row);
    add(rows);
    const last = rows.at(-1);
    saveSetting(store, "rebuilding", last ? { indexedTo: last.ref, activeAt: clock.now() } : null);
    return last !== undefined;
  };
  // Clearing visits every page of these under the lock, which takes several times as long if they are not in memory.
  const visit = "SELECT count(*) FROM text_index_data; SELECT count(*) FROM text_traces";
  if (!store.db.memory) await runOffThread(store.file, visit).catch(() => {});
  await writeInSlices(parts, step, signal);
  return indexed;
}

/** Marks the rebuild as under way until it is cancelled. A mark that goes stale tells the next process to take over. */
async function keepMarked({ store, clock }: RebuildParts): Promise<Cancel> {
  const mark = (isFirst: boolean): Promise<void> =>
    store.writeAsync(() => {
      const marked = setting(store, "rebuilding");
      if (marked || isFirst)
        saveSetting(store, "rebuilding", { indexedTo: marked?.indexedTo ?? null, activeAt: clock.now() });
    });
  const renewLater = (): Cancel => clock.after(LIMITS.leaseRenewMs, renew, { background: true });
  const renew = (): void => {
    cancel = renewLater();
    // The rebuild's own next write reports a fault.
    mark(false).catch(() => {});
  };
  // The timer comes second: if this write fails, nobody is left to cancel it.
  await mark(true);
  let cancel = renewLater();
  return () => cancel();
}

/** Makes every view agree with the log, while other processes go on reading and writing. It refuses a damaged log. */
export async function rebuildViews(parts: RebuildParts, signal?: AbortSignal): Promise<Rebuilt> {
  const { store, clock, frames: logs, lateProposals } = parts;
  const frames = await requireSoundLog(parts, "the views were left alone", signal);
  const stopMarking = await keepMarked(parts);
  try {
    let mended = 0;
    for (let round = 0, found = 1; found > 0; round++, mended += found) {
      invariant(round < MOST_ROUNDS, "mending the views comes to an end");
      found = await withReadSnapshot(parts, (snapshot) => mendRound(parts, snapshot, signal), signal);
    }
    for (const { workspace } of mended > 0 ? logs.logs() : [])
      await store.writeAsync(() => lateProposals.sweep(workspace));
    const indexed = await reindex(parts, signal);
    await store.writeAsync(() => recordEvent(store, { type: "rebuilt", at: clock.now(), detail: { mended } }));
    return { frames, mended, indexed };
  } finally {
    stopMarking();
  }
}

/** A rebuild that nobody asked for has no caller to refuse. It leaves an event, and returns false. */
async function rebuildUnasked(parts: RebuildParts, signal: AbortSignal | undefined): Promise<boolean> {
  try {
    await rebuildViews(parts, signal);
    return true;
  } catch (error) {
    if (!(error instanceof FleetmemError && error.code === "verify_failed")) throw error;
    const detail = { cause: error.message, hint: error.hint };
    const event = { type: "rebuild_refused", at: parts.clock.now(), detail };
    await parts.store.writeAsync(() => recordEvent(parts.store, event));
    return false;
  }
}

/** Takes over a rebuild that was killed. One that is refused waits for `fleetmem rebuild`. */
export async function resumeRebuild(parts: RebuildParts, signal?: AbortSignal): Promise<void> {
  const { store } = parts;
  if (await rebuildUnasked(parts, signal)) return;
  await store.writeAsync(() => {
    const marked = setting(store, "rebuilding");
    if (marked) saveSetting(store, "rebuilding", { ...marked, isRefused: true });
  });
}

/** The release that stored an unread frame may have been unable to check its bodies. Sound ones are fetched again. */
function dropUnsoundBodies({ store, records }: RebuildParts, stored: StoredFrame): void {
  for (const [index, body] of soundBodies(stored).entries()) {
    if (body || !stored.bodies[index] || isFoldedAt(records, stored, index)) continue;
    eraseBody(store, slotOf(stored.seq, index));
  }
}

function isFoldedAt(records: Records, { frame, log, seq }: StoredFrame, index: number): boolean {
  const change = foldableChanges(frame.header)?.[index];
  const row = change && records.row(log, change.record, change.kind);
  return row !== undefined && records.history(row).some(({ slot }) => slot === slotOf(seq, index));
}

/** Rebuilds if this code can read more of a frame than the code that stored it. Each reader tries each frame once. */
export async function foldUnread(parts: RebuildParts, signal?: AbortSignal): Promise<void> {
  const { store, frames, records } = parts;
  const release = readerId();
  const tried = setting(store, "unreadTried");
  const next = store.sql<{ seq: number; log: number; position: number }>(
    "SELECT seq, log, position FROM unread_frames CROSS JOIN frames USING (seq) WHERE seq > ? ORDER BY seq LIMIT 1",
  );
  let seq = tried?.release === release ? tried.seq : 0;
  let isReadable = false;
  if (!next.get(seq)) return;
  const step = (): boolean => {
    const row = next.get(seq);
    if (!row) return false;
    seq = row.seq;
    for (const stored of frames.after(row.log, row.position - 1, 1)) {
      dropUnsoundBodies(parts, stored);
      // A header is folded even where a body is malformed.
      isReadable ||=
        foldableChanges(stored.frame.header) !== undefined && !(isUnread(stored) && isFoldedAt(records, stored, 0));
    }
    return true;
  };
  await writeInSlices(parts, step, signal);
  if (isReadable) await rebuildUnasked(parts, signal);
  await store.writeAsync(() => saveSetting(store, "unreadTried", { release, seq }));
}
