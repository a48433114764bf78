import { parse } from "csv-parse/sync";
import { LIMITS } from "../../../limits.js";
import { foldColumn, ownFieldName } from "./own-record.js";

const SEPARATORS = [",", ";", "\t", "|"];

export interface CsvHeader {
  line: number;
  /** Where in the text its row starts. */
  offset: number;
  separator: string;
  cells: string[];
  /** How many of the cells are our field names. */
  known: number;
}

/** The row near the top that has the columns of the text and the most of our other names, with its separator. */
export function findCsvHeader(head: string, textColumns: readonly string[] = []): CsvHeader | undefined {
  const declared = /^"?sep=(.)"?\n/i.exec(head)?.[1];
  const wanted = textColumns.length > 0 ? textColumns.map(foldColumn) : ["text"];
  let best: CsvHeader | undefined;
  let offset = 0;
  for (const [index, row] of head.split("\n", LIMITS.importTitleLines).entries()) {
    for (const separator of declared ? [declared] : SEPARATORS) {
      const cells = cellsOf(row, separator);
      const folded = cells.map(foldColumn);
      const names = cells.filter((cell) => ownFieldName(cell) !== undefined || wanted.includes(foldColumn(cell)));
      if (!wanted.every((name) => folded.includes(name)) || names.length <= (best?.known ?? 0)) continue;
      // In a table of one column, commas and semicolons are text: no row has the unit separator.
      const used = cells.length > 1 ? separator : "\x1f";
      best = { line: index + 1, offset, separator: used, cells, known: names.length };
    }
    if (best && best.known > 1) break;
    offset += row.length + 1;
  }
  return best;
}

/** For a message: the first row near the top that has the most cells. */
export function likelyColumns(head: string): string[] {
  const rows = head
    .split("\n", LIMITS.importTitleLines)
    .flatMap((row) => SEPARATORS.map((separator) => cellsOf(row, separator).filter(Boolean)));
  return rows.reduce((best, cells) => (cells.length > best.length ? cells : best), []);
}

function cellsOf(row: string, separator: string): string[] {
  try {
    const [cells = []] = parse(row, { delimiter: separator, relax_quotes: true, ltrim: true });
    return cells.map((cell) => cell.trim());
  } catch {
    return [];
  }
}
