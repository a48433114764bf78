import type { Row } from "./row.js";

export const figure = (value: number): string => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

const COLUMNS: Record<string, (row: Row) => string | undefined> = {
  Work: ({ work }) => work,
  Memories: ({ size }) => size.toLocaleString("en-US"),
  "Median ms": ({ ours }) => ours && figure(ours.median),
  "p99 ms": ({ ours }) => ours && figure(ours.p99),
  Against: ({ against }) => against,
  "Its median ms": ({ theirs }) => theirs && figure(theirs.median),
  Result: ({ result, unit }) => `${figure(result)} ${unit}`,
  "Release 1": ({ releasedResult }) => (releasedResult === undefined ? "" : figure(releasedResult)),
  Target: ({ target }) => (target ? `${target.is} ${figure(target.value)}` : ""),
  Met: ({ met }) => (met === null ? "" : met ? "yes" : "**no**"),
};

/** Markdown. With `pad`, the columns line up in a terminal. */
export function table(rows: readonly Row[], pad = false): string {
  const names = Object.keys(COLUMNS);
  const body = rows.map((row) => Object.values(COLUMNS).map((cell) => cell(row) ?? ""));
  const widths = names.map((name, column) =>
    pad ? Math.max(name.length, ...body.map((cells) => cells[column]?.length ?? 0)) : 0,
  );
  const line = (cells: string[]): string =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`;
  return [names, widths.map((width) => "-".repeat(width || 3)), ...body].map(line).join("\n");
}
