import Sqlite, { type Statement } from "better-sqlite3";
import { isStopWord } from "../../src/features/recall/words/english.js";

const BATCH = 1000;

/** The floor and the baseline: FTS5's own BM25, with Porter stems, over the query's words less the stop words. */
export class BareFts {
  private readonly db: Sqlite.Database;
  private readonly insert: Statement<[string]>;
  private readonly select: Statement<[string], { rowid: number; text: string }>;

  constructor(file = ":memory:") {
    this.db = new Sqlite(file);
    this.db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
      CREATE VIRTUAL TABLE IF NOT EXISTS notes USING fts5(text, tokenize = 'porter unicode61')`);
    this.insert = this.db.prepare("INSERT INTO notes VALUES (?)");
    this.select = this.db.prepare("SELECT rowid, text FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10");
  }

  /** Gives the last rowid. Rowids count up from 1. */
  add(texts: readonly string[]): number {
    const addAll = this.db.transaction((batch: string[]) => Math.max(...batch.map((text) => this.addOne(text))));
    let last = 0;
    for (let first = 0; first < texts.length; first += BATCH) last = addAll(texts.slice(first, first + BATCH));
    return last;
  }

  addOne(text: string): number {
    return Number(this.insert.run(text).lastInsertRowid);
  }

  search(query: string): { rowid: number; text: string }[] {
    const words = new Set(
      query
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu)
        ?.filter((word) => !isStopWord(word) && word !== "s"),
    );
    return words.size === 0 ? [] : this.select.all([...words].map((word) => `"${word}"`).join(" OR "));
  }

  close(): void {
    this.db.close();
  }
}
