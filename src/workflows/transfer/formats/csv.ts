import { type Options, parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { type CsvHeader, findCsvHeader, likelyColumns } from "./csv-header.js";
import { type Entry, isBlank, quoted, type Reading } from "./entry.js";
import { ownFieldName, ownRecord, withText } from "./own-record.js";
import { countLineEnds, type Text } from "./text.js";

/** Reads a table whose header row has our field names. Rows above the header are titles and notes. */
export async function* readCsv(text: Text, reading: Reading): AsyncGenerator<Entry> {
  const { textColumns } = reading;
  const header = findCsvHeader(text.head, textColumns);
  if (!header) {
    const wanted = textColumns.length > 0 ? textColumns.map(quoted).join(" and ") : '"text"';
    const columns = likelyColumns(text.head).slice(0, LIMITS.importTitleLines).map(quoted).join(", ");
    throw new FleetmemError(
      "invalid_input",
      `The table has no header row with a column named ${wanted}. Its columns seem to be ${columns}.`,
      "Name the one that holds the memories with --text-column NAME. Give it again to add others to the text.",
    );
  }
  const names = columnNames(header);
  const needed = header.cells.findLastIndex((cell) => cell !== "") + 1;
  const dialect: Options = {
    delimiter: header.separator,
    record_delimiter: "\n",
    relax_column_count: true,
    ltrim: true,
  };

  let line = header.line;
  let emptyLines = 0;
  /** Moves past the empty lines since the last row, and returns how many there were. */
  const passEmptyLines = (): number => {
    const count = parser.info.empty_lines - emptyLines;
    emptyLines += count;
    line += count;
    return count;
  };
  let entries: Entry[] = [];
  const parser = parse({
    ...dialect,
    raw: true,
    relax_quotes: true,
    // The parser makes an error, with its stack, for each row of another length. Skipped lines stay in the next `raw`.
    skip_empty_lines: true,
    max_record_size: LIMITS.importRecordChars,
    on_record: (row: unknown): null => {
      const { record, raw } = row as { record: string[]; raw: string };
      const lines = countLineEnds(raw.replace(/\n$/, "")) + 1 - passEmptyLines();
      const cells = record.map((cell) => cell.trim());
      if (!isFiller(cells, header)) {
        const reason =
          reading.damage(raw) ??
          (lines > 1 ? strayQuote(raw, dialect, lines) : undefined) ??
          misfit(cells, header, needed);
        const named = cells.map((cell, index) => [names[index], cell]).filter(([, cell]) => cell !== "");
        entries.push(reason ? { line, reason } : ownRecord(withText(Object.fromEntries(named), textColumns), line));
      }
      line += lines;
      return null;
    },
  });
  // A failure is read from the callback of the write that caused it.
  parser.on("error", () => undefined);

  let failure: unknown;
  let above = header.offset;
  for await (const chunk of text.chunks) {
    failure = await new Promise((resolve) => parser.write(chunk.slice(above), resolve));
    above = 0;
    yield* entries;
    entries = [];
    if (failure) break;
  }
  failure ??= await new Promise((resolve) => parser.end(resolve));
  yield* entries;
  passEmptyLines();
  if (failure) yield { line, reason: "A quote opens in this row and is never closed. Nothing from here on was read." };
}

function columnNames({ cells, line }: CsvHeader): string[] {
  const names = cells.map((cell, index) => ownFieldName(cell) ?? (cell || `column ${index + 1}`));
  const seen = new Set<string>();
  const twice = names.find((name) => seen.size === seen.add(name).size);
  if (twice === undefined) return names;
  throw new FleetmemError("invalid_input", `Line ${line} names two columns "${twice}".`, "Rename or remove one.");
}

/** An empty row, a rule, or the header, which comes again where two files were joined. */
function isFiller(cells: string[], header: CsvHeader): boolean {
  return cells.every((cell) => /^[-=:+]*$/.test(cell)) || cells.every((cell, index) => cell === header.cells[index]);
}

/** A bare quote inside a cell is only text. One that opens a cell and is not closed would swallow the next rows. */
function strayQuote(raw: string, dialect: Options, lines: number): string | undefined {
  try {
    parseAll(raw, dialect);
    return undefined;
  } catch {
    return `A quote in this row is not closed, so it and the next ${lines - 1} line(s) cannot be told apart.`;
  }
}

/** `needed` is the header's length without the empty cells at its end. */
function misfit(cells: string[], header: CsvHeader, needed: number): string | undefined {
  if (cells.length >= needed && cells.slice(header.cells.length).every(isBlank)) return undefined;
  const cause =
    cells.length < needed
      ? "It may be cut short, or have a line break outside quotes."
      : `Put quotes around a cell that holds ${JSON.stringify(header.separator)}.`;
  return `The row has ${cells.length} cell(s) and the header ${needed}. ${cause}`;
}
