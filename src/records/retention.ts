import { LIMITS } from "../limits.js";
import { epochMsOf } from "../log/hybrid-time.js";
import { type NodeEvent, recordEvent } from "../store/events.js";
import { type Settings, saveSetting, setting } from "../store/settings.js";
import { type Pacing, writeInSlices } from "../store/slices.js";
import type { Store } from "../store/store.js";

const BODIES_PER_STEP = 32;

// A clock that shows an earlier time than was seen before is either behind now, or was ahead then. A node cannot tell
// which. So a window starts at the later time, which is safe if the clock is behind. While that start lies in the
// future, an "early" window also runs from when the clock first said so, which ends it if the clock was ahead.

/** When the window of a body that stops being live now starts. `times` are hybrid times of the record's versions. */
export function windowStart(note: Settings["clock"], nowMs: number, times: readonly number[] = []): number {
  const latestMs = times.reduce(
    (latest, time) => Math.max(latest, epochMsOf(time)),
    Math.max(note?.seenAt ?? 0, note?.setBackFrom ?? 0),
  );
  return latestMs > nowMs + LIMITS.clockLeadMs ? latestMs : nowMs;
}

/** Starts the body's window, unless it has one. */
export function retire(store: Store, slot: number, nowMs: number, times: readonly number[] = []): void {
  const since = windowStart(setting(store, "clock"), nowMs, times);
  const isNew = store.sql("INSERT OR IGNORE INTO retired_bodies VALUES (?, ?)").run(slot, since).changes > 0;
  if (isNew && since > nowMs) store.sql("INSERT OR REPLACE INTO early_windows VALUES (?, ?)").run(slot, nowMs);
}

/** Gives an early window to each retired body whose own starts in the future, and to no other. */
export function reviewWindows(store: Store, nowMs: number): void {
  const future = "FROM retired_bodies WHERE since > ?";
  const horizonMs = nowMs + LIMITS.clockLeadMs;
  if (!store.sql(`SELECT 1 ${future} UNION ALL SELECT 1 FROM early_windows`).get(horizonMs)) return;
  store.write(() => {
    store.sql(`DELETE FROM early_windows WHERE slot NOT IN (SELECT slot ${future})`).run(horizonMs);
    store.sql(`INSERT OR IGNORE INTO early_windows SELECT slot, ? ${future}`).run(nowMs, horizonMs);
  });
}

/** On `retired_bodies r`, after `reviewWindows`. */
const IS_DUE = "(since <= @cutoffMs OR (SELECT since FROM early_windows WHERE slot = r.slot) <= @cutoffMs)";

/** Bodies that stopped being live at this time, or before, are past the window. */
export function retentionCutoff({ store, clock }: Pacing): number {
  return clock.now() - setting(store, "retention");
}

export function countExpired(store: Store, cutoffMs: number): number {
  const query = `SELECT count(*) AS count FROM retired_bodies r WHERE ${IS_DUE}`;
  return store.sql<{ count: number }>(query).get({ cutoffMs })?.count ?? 0;
}

/** Erases superseded and forgotten bodies that are past the window, and says how many. Headers stay for ever. */
export async function eraseExpired(
  parts: Pacing,
  cutoffMs = retentionCutoff(parts),
  signal?: AbortSignal,
): Promise<number> {
  const { store } = parts;
  const next = store.sql<{ slot: number }>(
    `SELECT slot FROM retired_bodies r WHERE slot > @after AND ${IS_DUE} ORDER BY slot LIMIT ${BODIES_PER_STEP}`,
  );
  let after = 0;
  let erased = 0;
  const step = (): boolean => {
    const rows = next.all({ after, cutoffMs });
    for (const { slot } of rows) {
      erased += store.sql("DELETE FROM bodies WHERE slot = ?").run(slot).changes;
      store.sql("DELETE FROM retired_bodies WHERE slot = ?").run(slot);
      store.sql("DELETE FROM early_windows WHERE slot = ?").run(slot);
      after = slot;
    }
    return rows.length > 0;
  };
  await writeInSlices(parts, step, signal);
  return erased;
}

export interface ClockVerdict {
  /** What to save in place of the last note, if anything. */
  note: Settings["clock"];
  event: NodeEvent | undefined;
  pausedUntil: number | undefined;
}

/**
 * Whether a jump of the clock pauses collection. A long gap since the last note counts as a jump too: from inside, a
 * machine that was off looks the same as a clock that leapt.
 */
export function judgeClock(last: Settings["clock"], nowMs: number, retentionMs: number): ClockVerdict {
  const gapMs = nowMs - (last?.seenAt ?? nowMs);
  const longestMs = Math.min(Math.max(retentionMs, LIMITS.gcPauseMs), LIMITS.clockJumpMs);
  const hasJumped = gapMs < -LIMITS.clockLeadMs || gapMs > longestMs;
  const jumpedAt = hasJumped ? nowMs : (last?.jumpedAt ?? null);
  const shown = gapMs < -LIMITS.clockLeadMs ? last?.seenAt : last?.setBackFrom;
  const setBackFrom = shown !== undefined && shown > nowMs ? shown : undefined;
  return {
    note: !last || hasJumped || gapMs > LIMITS.clockNoteMs ? { seenAt: nowMs, jumpedAt, setBackFrom } : null,
    event: hasJumped ? { type: "clock_jumped", at: nowMs, detail: { bySec: Math.round(gapMs / 1000) } } : undefined,
    pausedUntil: jumpedAt !== null && nowMs < jumpedAt + LIMITS.gcPauseMs ? jumpedAt + LIMITS.gcPauseMs : undefined,
  };
}

/** Notes the time, and returns until when collection is paused, if it is. */
export function watchClock({ store, clock }: Pacing): number | undefined {
  const { note, event, pausedUntil } = judgeClock(setting(store, "clock"), clock.now(), setting(store, "retention"));
  if (note) {
    store.write(() => {
      saveSetting(store, "clock", note);
      if (!event) return;
      recordEvent(store, event);
      reviewWindows(store, clock.now());
    });
  }
  return pausedUntil;
}

/** There is one collection a day, or one a window where that is shorter. */
export function collectionPeriodMs(retentionMs: number): number {
  return Math.min(Math.max(retentionMs, LIMITS.gcEveryMinMs), LIMITS.gcEveryMs);
}
