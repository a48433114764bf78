import { offsetMs, UNIT_MS, utcTime } from "../calendar.js";

const LONGEST_MS = 1000 * UNIT_MS.y;
const DURATION_PART = /(\d+(?:\.\d+)?) ?(ms|[smhdwy]) ?/g;
const ISO_TIME = /^(\d{4}-\d{2}-\d{2})(?:[T ](\d{2}:\d{2}(?::\d{2}(?:\.\d+)?)?) ?(Z|UTC|[+-]\d{2}(?::?\d{2})?)?)?$/i;

/** Milliseconds in "90s", "5m", "30d" or "1h30m". Undefined for anything else, a bare number included. */
export function parseDuration(typed: string): number | undefined {
  const text = typed.trim().toLowerCase();
  if (text === "" || text.length > 64 || text.replace(DURATION_PART, "") !== "") return undefined;
  const parts = [...text.matchAll(DURATION_PART)];
  const ms = Math.round(
    parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS], 0),
  );
  return ms <= LONGEST_MS ? ms : undefined;
}

/** In the largest unit that is exact, so that it reads back as the same duration. */
export function formatDuration(ms: number): string {
  const unit = (["d", "h", "m", "s"] as const).find((name) => ms > 0 && ms % UNIT_MS[name] === 0);
  return unit ? `${ms / UNIT_MS[unit]}${unit}` : ms === 0 ? "0s" : `${ms}ms`;
}

/** An ISO 8601 time with any offset; with none it is UTC. A date alone is its first or its last millisecond. */
export function parseTime(typed: string, edge: "start" | "end" = "start"): number | undefined {
  const [, date, time, zone = "Z"] = ISO_TIME.exec(typed.trim()) ?? [];
  if (date === undefined) return undefined;
  const sinceMidnightMs = time ? Date.parse(`1970-01-01T${time}Z`) : edge === "end" ? UNIT_MS.d - 1 : 0;
  const epochMs = utcTime(date.split("-").map(Number)) + sinceMidnightMs - offsetMs(zone);
  return Number.isNaN(epochMs) ? undefined : epochMs;
}

/** A time, or a duration that means so long ago. */
export function parseTimeOrAgo(typed: string, nowMs: number, edge: "start" | "end"): number | undefined {
  const agoMs = parseDuration(typed);
  return agoMs === undefined ? parseTime(typed, edge) : nowMs - agoMs;
}
