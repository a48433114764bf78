import type { RecordView, ViewEntry } from "../records/view.js";
import type { Store } from "../store/store.js";
import { type Posting, postingOf, refIn } from "./posting.js";
import { type Terms, termsOf } from "./terms.js";
import { traceOf } from "./trace.js";

export interface Totals {
  records: number;
  words: number;
}

/** One table serves all workspaces, so that thousands of them cost nothing at start-up. A prefix keeps them apart. */
const prefixOf = (log: number): string => `${log.toString(36)}_`;

/** No text gives a term that starts with an underscore. */
const supersedesTerm = (id: string): string => `_${id.replace(/[^0-9a-f]/g, "")}`;

/** The entry's rows of the full-text table, by ascending posting: one for each count that its terms have. */
function rowsOf(entry: ViewEntry, { words, forms, fillers }: Terms): [Posting, string][] {
  const counts = new Map<string, number>();
  for (const term of words) counts.set(term, (counts.get(term) ?? 0) + 1);
  const labels = termsOf(entry.tags.length > 0 ? `${entry.subject} ${entry.tags.join(" ")}` : entry.subject);
  const superseded = entry.supersedes?.map(supersedesTerm) ?? [];
  for (const terms of [forms, fillers, labels.words, labels.forms, labels.fillers, superseded]) {
    for (const term of terms) if (!counts.has(term)) counts.set(term, 1);
  }
  const prefix = ` ${prefixOf(entry.log)}`;
  const rows = new Map<Posting, string>();
  for (const [term, count] of counts) {
    const posting = postingOf(entry.ref, words.length, count);
    rows.set(posting, (rows.get(posting) ?? "") + prefix + term);
  }
  return [...rows].sort(([a], [b]) => a - b);
}

/**
 * The full-text index. FTS5 only keeps the lists of postings: its own BM25 would mix the statistics of workspaces, and
 * looks up each match's length in another table.
 */
export class TextIndex implements RecordView {
  constructor(private readonly store: Store) {}

  add(entry: ViewEntry): void {
    const terms = termsOf(entry.text);
    const insert = this.store.sql("INSERT INTO text_index (rowid, terms) VALUES (?, ?)");
    for (const row of rowsOf(entry, terms)) insert.run(row);
    const { length, marks, asked } = traceOf(entry.text, terms.words);
    this.store.sql("INSERT INTO text_traces VALUES (?, ?, ?, ?)").run(entry.ref, length, marks, asked);
    this.count(entry.log, 1, terms.words.length);
  }

  remove(entry: ViewEntry): void {
    const terms = termsOf(entry.text);
    const remove = this.store.sql("INSERT INTO text_index (text_index, rowid, terms) VALUES ('delete', ?, ?)");
    for (const row of rowsOf(entry, terms)) remove.run(row);
    this.store.sql("DELETE FROM text_traces WHERE ref = ?").run(entry.ref);
    this.count(entry.log, -1, -terms.words.length);
  }

  clear(): void {
    this.store.db.exec(
      "INSERT INTO text_index (text_index) VALUES ('delete-all'); DELETE FROM text_traces; DELETE FROM text_totals",
    );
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
    const terms = termsOf(entry.text);
    const trace = this.store.sql("SELECT 1 FROM text_traces WHERE ref = ?");
    const row = this.store.sql("SELECT 1 FROM text_index WHERE text_index MATCH ? AND rowid = ?");
    return (
      trace.get(entry.ref) !== undefined &&
      rowsOf(entry, terms).every(([posting, words]) => row.get(`"${words.split(" ", 2)[1]}"`, BigInt(posting)))
    );
  }

  totals(logs: readonly number[]): Totals {
    return this.store
      .sql<Totals>(
        `SELECT total(records) AS records, total(words) AS words FROM text_totals
         WHERE log IN (SELECT value FROM json_each(?))`,
      )
      .get(JSON.stringify(logs)) as Totals;
  }

  /** Ascending. Terms hold no quotes, so inside quotes they are never FTS5 syntax. */
  postings(logs: readonly number[], term: string): Posting[] {
    const match = logs.map((log) => `"${prefixOf(log)}${term}"`).join(" OR ");
    const query = "SELECT json_group_array(rowid) FROM text_index WHERE text_index MATCH ?";
    return JSON.parse(this.store.sql<string>(query).pluck().get(match) as string);
  }

  /** The postings that this node stored last. */
  newestPostings(log: number, term: string, count: number): Posting[] {
    const newest = "SELECT rowid FROM text_index WHERE text_index MATCH ? ORDER BY rowid DESC LIMIT ?";
    const query = this.store.sql<string>(`SELECT json_group_array(rowid) FROM (${newest})`);
    return JSON.parse(query.pluck().get(`"${prefixOf(log)}${term}"`, count) as string);
  }

  /** True if some record holds one of the terms. */
  holdsAny(logs: readonly number[], terms: readonly string[]): boolean {
    const match = logs.flatMap((log) => terms.map((term) => `"${prefixOf(log)}${term}"`)).join(" OR ");
    return this.store.sql("SELECT 1 FROM text_index WHERE text_index MATCH ? LIMIT 1").get(match) !== undefined;
  }

  /** Indexed terms that start with `start` and go on in letters from a to z, if at all. */
  termsFrom(logs: readonly number[], start: string): string[] {
    const scan = this.store.sql<string>(
      "SELECT json_group_array(substr(term, ?)) FROM text_terms WHERE term >= ? AND term <= ?",
    );
    return logs.flatMap((log): string[] => {
      const prefix = prefixOf(log);
      return JSON.parse(scan.pluck().get(prefix.length + 1, prefix + start, `${prefix}${start}{`) as string);
    });
  }

  /** The refs of the decisions that name this one as superseded. */
  successorsOf(log: number, id: string): number[] {
    return this.postings([log], supersedesTerm(id)).map(refIn);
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
