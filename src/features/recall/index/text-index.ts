import type { RecordView, ViewEntry } from "../../../records/view.js";
import type { Store } from "../../../store/store.js";
import { indexTermsOf, TERMS_VERSION } from "../words/terms.js";
import { beginFullMerge, continueFullMerge } from "./full-merge.js";
import { partitionOf } from "./partition.js";
import { type Posting, postingOf } from "./posting.js";
import { labelsOf, rowsOf, type Split } from "./split.js";
import { Splitter } from "./splitter.js";
import { type IndexRow, prefixOf, type Totals, waitingRows } from "./term-lookup.js";
import { type Raised, WordCounts } from "./word-counts.js";

/** About thirty short memories. Every query reads all that waits. */
const WAITING_BYTES = 10_000;
const ROW_BYTES = 64;
/** Enough for each page that is written to be merged again at every level of a large index. */
const BYTES_PER_MERGED_PAGE = 1000;
/** A shorter text is indexed again as a whole. It is more than a trace looks at. */
const EXTENDED_CHARS = 4000;
const INSERT = "INSERT INTO text_index (rowid, terms) VALUES (?, ?)";
const DELETE = "INSERT INTO text_index (text_index, rowid, terms) VALUES ('delete', ?, ?)";
const WAITING_SIZE = `SELECT total(octet_length(terms) + ${ROW_BYTES}) FROM text_waiting`;

/** The lines that were added to a long text, if nothing else has changed. No term spans the end of a line. */
function linesAdded(before: ViewEntry, after: ViewEntry): string | undefined {
  const end = before.text.length;
  if (end < EXTENDED_CHARS || after.text.slice(0, end) !== before.text) return undefined;
  const isPlain = [before, after].every(({ tags }) => tags.length === 0);
  const isWhole = after.text.length === end || after.text.slice(end - 1, end + 1).includes("\n");
  return isWhole && isPlain && before.subject === after.subject ? after.text.slice(end) : undefined;
}

/**
 * The full-text index. FTS5 only keeps the lists of postings: its own BM25 would mix the statistics of workspaces, and
 * looks up each match's length in another table.
 *
 * FTS5 writes a segment at each commit, merges segments later, and looks in each for every term. So the rows of small
 * writes wait in a plain table, which queries read too, and enter it together.
 */
export class TextIndex implements RecordView {
  /** The text that was last extended. Its counts follow from it alone, so a rollback cannot spoil them. */
  private growing: { text: string; subject: string; counts: WordCounts } | undefined;
  private readonly splitter = new Splitter();

  constructor(private readonly store: Store) {}

  expect(entry: ViewEntry): void {
    this.splitter.expect(entry);
  }

  add(entries: readonly ViewEntry[]): void {
    const { store } = this;
    const insertTrace = store.sql("INSERT INTO text_traces VALUES (?, ?, ?, ?, ?, ?)");
    const totals = new Map<number, Totals>();
    const rows: IndexRow[] = [];
    let bytes = store.values<[number]>(WAITING_SIZE).get()?.[0] ?? 0;
    const splits = this.splitter.split(entries);
    for (const [index, entry] of entries.entries()) {
      const [length, marks, asked, own] = splits[index] as Split;
      for (const row of own) {
        rows.push(row);
        bytes += row[1].length + ROW_BYTES;
      }
      insertTrace.run(entry.ref, length, marks, asked, TERMS_VERSION, Number(entry.isEpisode));
      const partition = partitionOf(entry.log, entry.isEpisode);
      const { records = 0, words = 0 } = totals.get(partition) ?? {};
      totals.set(partition, { records: records + 1, words: words + length });
    }
    for (const [partition, { records, words }] of totals) this.count(partition, records, words);
    if (bytes > WAITING_BYTES) this.insertWithWaiting(rows, bytes);
    else for (const [posting, terms] of rows) store.sql("INSERT INTO text_waiting VALUES (?, ?)").run(posting, terms);
  }

  /** Moves only the terms of the added lines, unless the new length changes every posting of the record. */
  extend(before: ViewEntry, after: ViewEntry): boolean {
    const { ref, text, subject } = before;
    const indexed = this.indexedAs(ref);
    if (indexed?.version !== TERMS_VERSION || indexed.isEpisode !== after.isEpisode) return false;
    const isSame = text === after.text && subject === after.subject && before.tags.join("\n") === after.tags.join("\n");
    if (isSame) return true;
    const lines = linesAdded(before, after);
    if (lines === undefined || this.isWaiting(ref)) return false;
    const isKnown = this.growing?.text === text && this.growing.subject === subject;
    const counts = (isKnown && this.growing?.counts) || new WordCounts(indexTermsOf(text), labelsOf(before));
    const lengthBefore = counts.length;
    const raised = counts.add(indexTermsOf(lines));
    this.growing = { text: after.text, subject, counts };
    const postingAt = (count: number): Posting => postingOf(ref, counts.length, count);
    if (postingAt(1) !== postingOf(ref, lengthBefore, 1)) return false;

    const partition = partitionOf(after.log, after.isEpisode);
    this.move(prefixOf(partition), raised, postingAt);
    this.store.sql("UPDATE text_traces SET length = ? WHERE ref = ?").run(counts.length, ref);
    this.count(partition, 0, counts.length - lengthBefore);
    return true;
  }

  remove(entry: ViewEntry): void {
    const { store } = this;
    if (this.growing?.text === entry.text) this.growing = undefined;
    const { version, isEpisode = entry.isEpisode } = this.indexedAs(entry.ref) ?? {};
    const terms = indexTermsOf(entry.text, version);
    for (const row of byPosting(rowsOf({ ...entry, isEpisode }, terms, version))) {
      if (store.sql("DELETE FROM text_waiting WHERE posting = ?").run(row[0]).changes > 0) continue;
      store.sql(DELETE).run(row);
    }
    store.sql("DELETE FROM text_traces WHERE ref = ?").run(entry.ref);
    this.count(partitionOf(entry.log, isEpisode), -1, -terms.words.length);
  }

  clear(): void {
    this.store.db.exec(`INSERT INTO text_index (text_index) VALUES ('delete-all');
      DELETE FROM text_waiting; DELETE FROM text_traces; DELETE FROM text_totals`);
  }

  *scrub(): Generator<void> {
    this.growing = undefined;
    beginFullMerge(this.store);
    while (continueFullMerge(this.store)) yield;
  }

  /** Whether the entry's trace is there, and each of its rows by its first term. */
  holds(entry: ViewEntry): boolean {
    const { store } = this;
    // Release 1 ended a decision's row with the ids that it superseded.
    const isWaiting = (row: IndexRow): boolean =>
      store.sql("SELECT 1 FROM text_waiting WHERE posting = ? AND instr(terms, ?) = 1").get(row) !== undefined;
    const isIndexed = (posting: Posting, terms: string): boolean =>
      store
        .sql("SELECT 1 FROM text_index WHERE text_index MATCH ? AND rowid = ?")
        .get(`"${terms.split(" ", 2)[1]}"`, BigInt(posting)) !== undefined;
    const { version, isEpisode = false } = this.indexedAs(entry.ref) ?? {};
    return (
      version !== undefined &&
      rowsOf({ ...entry, isEpisode }, indexTermsOf(entry.text, version), version).every(
        (row) => isIndexed(...row) || isWaiting(row),
      )
    );
  }

  /** An earlier release may have indexed the record otherwise than this one would. */
  private indexedAs(ref: number): { version: number; isEpisode: boolean } | undefined {
    const row = this.store.values<[number, number]>("SELECT version, episode FROM text_traces WHERE ref = ?").get(ref);
    return row && { version: row[0], isEpisode: row[1] === 1 };
  }

  private isWaiting(ref: number): boolean {
    const query = "SELECT 1 FROM text_waiting WHERE posting >= ? AND posting < ?";
    return this.store.sql(query).get(postingOf(ref, 0, 0), postingOf(ref + 1, 0, 0)) !== undefined;
  }

  /**
   * FTS5 keeps an entry for each term of a row, and adds or removes just those that it is given. It also counts rows and
   * tokens, and fails if removals outnumber them. So each removal has an insert, and an insert names every repeat.
   */
  private move(prefix: string, raised: readonly Raised[], postingAt: (count: number) => Posting): void {
    const rows = new Map<Posting, { leaving: Set<string>; entering: string[] }>();
    const rowAt = (posting: Posting) => {
      const row = rows.get(posting) ?? { leaving: new Set<string>(), entering: [] };
      rows.set(posting, row);
      return row;
    };
    for (const { term, from, to } of raised) {
      const isMoved = postingAt(from) !== postingAt(to);
      if (isMoved && from > 0) rowAt(postingAt(from)).leaving.add(prefix + term);
      if (isMoved || to === 1) rowAt(postingAt(to)).entering.push(prefix + term);
    }
    this.merge(raised.length * ROW_BYTES);
    for (const [posting, { leaving, entering }] of [...rows].sort(([a], [b]) => a - b)) {
      if (leaving.size > 0) this.store.sql(DELETE).run(posting, [...leaving].join(" "));
      this.store.sql(INSERT).run(posting, entering.join(" "));
    }
  }

  /** A little merging with each insert. FTS5's own comes in bursts of hundreds of pages, so the schema turns it off. */
  private merge(insertedBytes: number): void {
    const pages = BigInt(Math.ceil(insertedBytes / BYTES_PER_MERGED_PAGE));
    this.store.sql("INSERT INTO text_index (text_index, rank) VALUES ('merge', ?)").run(pages);
  }

  private insertWithWaiting(rows: readonly IndexRow[], bytes: number): void {
    const { store } = this;
    this.merge(bytes);
    const waiting = waitingRows(store);
    if (waiting.length > 0) store.sql("DELETE FROM text_waiting").run();
    const insert = store.sql(INSERT);
    for (const row of byPosting(waiting.concat(rows))) insert.run(row[0], row[1]);
  }

  private count(partition: number, records: number, words: number): void {
    this.store
      .sql(
        `INSERT INTO text_totals VALUES (?, ?, ?)
         ON CONFLICT DO UPDATE SET records = records + excluded.records, words = words + excluded.words`,
      )
      .run(partition, records, words);
  }
}

/** FTS5 starts a new segment whenever a rowid is lower than the last. */
function byPosting(rows: IndexRow[]): IndexRow[] {
  return rows.sort((a, b) => a[0] - b[0]);
}
