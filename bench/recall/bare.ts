import Sqlite, { type Statement } from "better-sqlite3";
import { isStopWord } from "../../src/recall/english.js";

/** The floor and the baseline: FTS5's own BM25, with Porter stems, over the query's words less the stop words. */
export class BareFts {
  private readonly db: Sqlite.Database;
  private readonly select: Statement<[string], { rowid: number; text: string }>;

  constructor(file = ":memory:") {
    this.db = new Sqlite(file);
    this.db.exec(
      "PRAGMA journal_mode = WAL; CREATE VIRTUAL TABLE notes USING fts5(text, tokenize = 'porter unicode61')",
    );
    this.select = this.db.prepare("SELECT rowid, text FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10");
  }

  /** Rowids count up from 1. */
  add(texts: readonly string[]): void {
    const insert = this.db.prepare("INSERT INTO notes VALUES (?)");
    this.db.transaction(() => {
      for (const text of texts) insert.run(text);
    })();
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
