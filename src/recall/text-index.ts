import type { RecordView, ViewEntry } from "../records/view.js";
import type { Store } from "../store/store.js";
import { type Posting, postingOf } from "./posting.js";
import { type IndexRow, prefixOf, supersedesTerm, TermLookup, type Totals, waitingRows } from "./term-lookup.js";
import { type Terms, termsOf } from "./terms.js";
import { traceOf } from "./trace.js";

/** About thirty short memories. Every query reads all that waits. */
const WAITING_BYTES = 10_000;
const ROW_BYTES = 64;
/** Enough for each page that is written to be merged again at every level of a large index. */
const BYTES_PER_MERGED_PAGE = 1000;
const WAITING_SIZE = `SELECT total(octet_length(terms) + ${ROW_BYTES}) FROM text_waiting`;

/** The words that a text has more than once, and how often. */
function repeatsIn(words: readonly string[]): Map<string, number> {
  const seen = new Set<string>();
  const repeats = new Map<string, number>();
  for (const word of words) if (seen.size === seen.add(word).size) repeats.set(word, (repeats.get(word) ?? 1) + 1);
  return repeats;
}

/** The entry's rows of the full-text table: one for each count that its terms have. FTS5 ignores a repeat in a row. */
function rowsOf(entry: ViewEntry, { words, forms, fillers }: Terms): IndexRow[] {
  const labels = termsOf(entry.tags.length > 0 ? `${entry.subject} ${entry.tags.join(" ")}` : entry.subject);
  const superseded = entry.supersedes?.map(supersedesTerm) ?? [];
  const all = words.concat(forms, fillers, labels.words, labels.forms, labels.fillers, superseded);
  const repeats = repeatsIn(words);
  const once = repeats.size > 0 ? all.filter((term) => !repeats.has(term)) : all;

  const prefix = ` ${prefixOf(entry.log)}`;
  const rows: IndexRow[] = [];
  if (once.length > 0) rows.push([postingOf(entry.ref, words.length, 1), `${prefix}${once.join(prefix)} `]);
  for (const [term, count] of repeats) {
    const posting = postingOf(entry.ref, words.length, count);
    const row = rows.find((other) => other[0] === posting);
    if (row) row[1] = prefix + term + row[1];
    else rows.push([posting, `${prefix}${term} `]);
  }
  return rows;
}

/**
 * The full-text index. FTS5 only keeps the lists of postings: its own BM25 would mix the statistics of workspaces, and
 * looks up each match's length in another table.
 *
 * FTS5 writes a segment at each commit, merges segments later, and looks in each for every term. So the rows of small
 * writes wait in a plain table, which queries read too, and enter it together.
 */
export class TextIndex implements RecordView {
  constructor(private readonly store: Store) {}

  add(entries: readonly ViewEntry[]): void {
    const { store } = this;
    const insertTrace = store.sql("INSERT INTO text_traces VALUES (?, ?, ?, ?)");
    const totals = new Map<number, Totals>();
    const rows: IndexRow[] = [];
    let bytes = store.values<[number]>(WAITING_SIZE).get()?.[0] ?? 0;
    for (const entry of entries) {
      const terms = termsOf(entry.text);
      for (const row of rowsOf(entry, terms)) {
        rows.push(row);
        bytes += row[1].length + ROW_BYTES;
      }
      const { length, marks, asked } = traceOf(entry.text, terms.words);
      insertTrace.run(entry.ref, length, marks, asked);
      const { records = 0, words = 0 } = totals.get(entry.log) ?? {};
      totals.set(entry.log, { records: records + 1, words: words + length });
    }
    for (const [log, { records, words }] of totals) this.count(log, records, words);
    if (bytes > WAITING_BYTES) this.insertWithWaiting(rows, bytes);
    else for (const [posting, terms] of rows) store.sql("INSERT INTO text_waiting VALUES (?, ?)").run(posting, terms);
  }

  remove(entry: ViewEntry): void {
    const { store } = this;
    const terms = termsOf(entry.text);
    for (const row of byPosting(rowsOf(entry, terms))) {
      if (store.sql("DELETE FROM text_waiting WHERE posting = ?").run(row[0]).changes > 0) continue;
      store.sql("INSERT INTO text_index (text_index, rowid, terms) VALUES ('delete', ?, ?)").run(row);
    }
    store.sql("DELETE FROM text_traces WHERE ref = ?").run(entry.ref);
    this.count(entry.log, -1, -terms.words.length);
  }

  clear(): void {
    this.store.db.exec(`INSERT INTO text_index (text_index) VALUES ('delete-all');
      DELETE FROM text_waiting; DELETE FROM text_traces; DELETE FROM text_totals`);
  }

  /** A removal only adds a marker, which names the term again. Merging all segments drops both. */
  scrub(): void {
    // FTS5 skips the merge when there is one segment, which may hold markers. This row and its removal make a second.
    this.store.db.exec(`
      INSERT INTO text_index (rowid, terms) VALUES (0, '_');
      INSERT INTO text_index (text_index, rowid, terms) VALUES ('delete', 0, '_');
      INSERT INTO text_index (text_index) VALUES ('optimize')`);
  }

  /** Whether the entry's trace is there, and each of its rows by its first term. */
  holds(entry: ViewEntry): boolean {
    const { store } = this;
    const isWaiting = (row: IndexRow): boolean =>
      store.sql("SELECT 1 FROM text_waiting WHERE posting = ? AND terms = ?").get(row) !== undefined;
    const isIndexed = (posting: Posting, terms: string): boolean =>
      store
        .sql("SELECT 1 FROM text_index WHERE text_index MATCH ? AND rowid = ?")
        .get(`"${terms.split(" ", 2)[1]}"`, BigInt(posting)) !== undefined;
    return (
      store.sql("SELECT 1 FROM text_traces WHERE ref = ?").get(entry.ref) !== undefined &&
      rowsOf(entry, termsOf(entry.text)).every((row) => isIndexed(...row) || isWaiting(row))
    );
  }

  successorsOf(log: number, id: string): number[] {
    return new TermLookup(this.store, [log]).successorsOf(log, id);
  }

  private insertWithWaiting(rows: readonly IndexRow[], bytes: number): void {
    const { store } = this;
    // A little merging with each insert. FTS5's own comes in bursts of hundreds of pages, so the schema turns it off.
    const pages = BigInt(Math.ceil(bytes / BYTES_PER_MERGED_PAGE));
    store.sql("INSERT INTO text_index (text_index, rank) VALUES ('merge', ?)").run(pages);
    const waiting = waitingRows(store);
    if (waiting.length > 0) store.sql("DELETE FROM text_waiting").run();
    const insert = store.sql("INSERT INTO text_index (rowid, terms) VALUES (?, ?)");
    for (const row of byPosting(waiting.concat(rows))) insert.run(row[0], row[1]);
  }

  private count(log: number, records: number, words: number): void {
    this.store
      .sql(
        `INSERT INTO text_totals VALUES (?, ?, ?)
         ON CONFLICT DO UPDATE SET records = records + excluded.records, words = words + excluded.words`,
      )
      .run(log, records, words);
  }
}

/** FTS5 starts a new segment whenever a rowid is lower than the last. */
function byPosting(rows: IndexRow[]): IndexRow[] {
  return rows.sort((a, b) => a[0] - b[0]);
}
