import { DAY_MS } from "../limits.js";

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS, w: 7 * DAY_MS, y: 365 * DAY_MS } as const;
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
  const match = ISO_TIME.exec(typed.trim());
  if (!match) return undefined;
  const date = match[1] as string;
  const time = match[2];
  const zone = match[3] ?? "Z";
  // JavaScript would turn 30 February into 2 March.
  const day = Number(date.slice(8));
  if (day > 28 && new Date(`${date}T00:00:00Z`).getUTCDate() !== day) return undefined;
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.slice(3).replace(":", "") || "00"}` : "Z";
  const epochMs = Date.parse(`${date}T${time ?? "00:00"}${offset}`);
  if (Number.isNaN(epochMs)) return undefined;
  return time === undefined && edge === "end" ? epochMs + DAY_MS - 1 : epochMs;
}

/** A time, or a duration that means so long ago. */
export function parseTimeOrAgo(typed: string, nowMs: number, edge: "start" | "end"): number | undefined {
  const agoMs = parseDuration(typed);
  return agoMs === undefined ? parseTime(typed, edge) : nowMs - agoMs;
}
