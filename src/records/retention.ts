import { LIMITS } from "../limits.js";
import { dueAfter, eraseBody, reviewWindows } from "../log/body-tables.js";
import { type NodeEvent, recordEvent } from "../store/events.js";
import { type Pacing, writeInSlices } from "../store/pace.js";
import { type Settings, saveSetting, setting } from "../store/settings.js";

const BODIES_PER_STEP = 32;

/** Bodies that stopped being live at this time, or before, are past the window. */
export function retentionCutoff({ store, clock }: Pacing): number {
  return clock.now() - setting(store, "retention");
}

/** Erases superseded and forgotten bodies that are past the window, and says how many. Headers stay for ever. */
export async function eraseExpired(
  parts: Pacing,
  cutoffMs = retentionCutoff(parts),
  signal?: AbortSignal,
): Promise<number> {
  const { store } = parts;
  let after = 0;
  let erased = 0;
  const step = (): boolean => {
    const slots = dueAfter(store, after, cutoffMs, BODIES_PER_STEP);
    erased += slots.filter((slot) => eraseBody(store, slot)).length;
    after = slots.at(-1) ?? after;
    return slots.length > 0;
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
