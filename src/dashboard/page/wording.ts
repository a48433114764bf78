const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

export function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, least]) => ms >= least) ?? UNITS[3];
  return `${Math.floor(Math.max(ms, 0) / size)} ${unit}`;
}

export function ago(iso: string | null, nowMs: number): string {
  if (iso === null) return "never";
  const ms = nowMs - Date.parse(iso);
  return Math.abs(ms) < 5000 ? "just now" : ms < 0 ? `in ${duration(-ms)}` : `${duration(ms)} ago`;
}

/** In the reader's own time zone, with the year unless it is this one. */
export function dateAndTime(iso: string, nowMs: number): string {
  const time = new Date(iso);
  const year = time.getFullYear() === new Date(nowMs).getFullYear() ? undefined : "numeric";
  return time.toLocaleString(undefined, { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/** Spells out what would otherwise be invisible or reorder its neighbours: control codes and direction overrides. */
export function visible(text: string): string {
  return text.replace(/\r\n/g, "\n").replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (char) => {
    const code = char.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

export function clip(text: string, chars: number): string {
  return text.length > chars ? `${text.slice(0, chars - 1)}…` : text;
}
