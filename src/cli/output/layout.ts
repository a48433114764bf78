import { printable, style } from "./terminal.js";

type Line = string | false | null | undefined;

/** Joins lines, leaving out those that are absent. "" is a blank line. */
export function lines(...all: (Line | Line[])[]): string {
  return all
    .flat()
    .filter((line) => typeof line === "string")
    .join("\n");
}

export function indent(text: string): string {
  return text.replace(/^(?=[^\n])/gm, "  ");
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** Aligned columns, under a heading if one is given. */
export function table(rows: readonly (readonly (string | number)[])[], heading?: readonly string[]): string {
  const cells = [...(heading ? [heading.map(style.dim)] : []), ...rows].map((row) =>
    row.map((cell) => String(cell).replace(/[\t\n]+/g, " ")),
  );
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, printable(cell).length);
  }
  // One long text in the last column would otherwise be paid for in every row.
  const pad = (cell: string, column: number, row: string[]): string =>
    column === row.length - 1 ? cell : cell + " ".repeat((widths[column] ?? 0) - printable(cell).length);
  return lines(cells.map((row) => row.map(pad).join("  ").trimEnd()));
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

/** Seconds, in the largest unit that fits. */
export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.max(Math.round(seconds), 0)}s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)}m`;
  return seconds < 36 * 3600 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}

export function ago(time: string | null): string {
  return time === null ? "never" : `${duration((Date.now() - Date.parse(time)) / 1000)} ago`;
}

/** An ISO 8601 time, to the second. */
export function timestamp(time: string): string {
  return time.replace(/\.\d+Z$/, "Z");
}
