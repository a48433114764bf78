import { LIMITS } from "../limits.js";

const TICKS_PER_MS = 1000;

export function epochMsOf(time: number): number {
  return Math.floor(time / TICKS_PER_MS);
}

/** The latest time that a log remembers after seeing `seen`. A time in the far future is never adopted or kept. */
export function adoptTime(latest: number, seen: number, nowMs: number): number {
  const horizon = (nowMs + LIMITS.clockLeadMs) * TICKS_PER_MS;
  return Math.max(latest <= horizon ? latest : 0, seen <= horizon ? seen : 0);
}

/** The time for a new frame: the wall clock, or just after everything that this log has seen. */
export function nextTime(latest: number, nowMs: number): number {
  return Math.max(adoptTime(latest, 0, nowMs) + 1, Math.floor(nowMs) * TICKS_PER_MS);
}

/** A time this late leaves no room for others after it, and no clock gave it. */
const LAST_FOLLOWED = 2 ** 53 - 2 ** 40;

/** `time`, or just after `earlier` where a wrong clock, on either side, would put the two in the wrong order. */
export function timeAfter(time: number, earlier: number): number {
  return earlier < LAST_FOLLOWED ? Math.max(time, earlier + 1) : time;
}
