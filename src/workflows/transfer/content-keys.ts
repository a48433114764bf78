import { hash } from "node:crypto";
import type { Database, Statement } from "better-sqlite3";
import { canonicalJson } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { asStorageError } from "../../store/failures.js";
import { openSqlite } from "../../store/sqlite.js";
import type { Fields } from "./formats/entry.js";

/** Permanent, as is the key made from it: with other bytes, a file imported again would be added again. */
export function essenceOf({ text, subject, agent, session, workspace, at, tags, meta }: Fields): string {
  return JSON.stringify([text, subject, agent, session, workspace, at, tags ?? []]) + (meta ? canonicalJson(meta) : "");
}

/** A digest's first 48 bits. */
const numberOf = (digest: string): number => Number.parseInt(digest.slice(0, 12), 16);

export function isContentKey(key: string): boolean {
  return /^import:[0-9a-f]{32}:\d+$/.test(key);
}

/**
 * Gives a record without a key one from its content and its occurrence. Two equal lines stay two memories, and
 * neither depends on where in the file it stands.
 */
export class ContentKeys {
  /** Counts by the first 48 bits of a digest. A collision only changes an occurrence's number. */
  readonly #counts = new Map<number, number>();
  /** Counts past the limit go to a temporary file, so that memory does not grow with the input. */
  #overflow: { db: Database; next: Statement<[number], number> } | undefined;

  next(essence: string): string {
    const digest = hash("sha256", essence);
    return `import:${digest.slice(0, 32)}:${this.#count(numberOf(digest))}`;
  }

  /** How often it has come, this time included. */
  count(essence: string): number {
    return this.#count(numberOf(hash("sha256", essence)));
  }

  close(): void {
    this.#overflow?.db.close();
  }

  #count(id: number): number {
    const before = this.#counts.get(id);
    if (before !== undefined || this.#counts.size < LIMITS.importCountsInMemory) {
      this.#counts.set(id, (before ?? 0) + 1);
      return (before ?? 0) + 1;
    }
    try {
      this.#overflow ??= openOverflow();
      return this.#overflow.next.get(id) ?? 1;
    } catch (error) {
      throw asStorageError(error, "the temporary folder");
    }
  }
}

function openOverflow(): { db: Database; next: Statement<[number], number> } {
  // SQLite removes a database that has no name, even when the process is killed.
  const db = openSqlite("");
  db.exec("CREATE TABLE counts (id INTEGER PRIMARY KEY, n INTEGER NOT NULL); BEGIN");
  const upsert = "INSERT INTO counts VALUES (?, 1) ON CONFLICT DO UPDATE SET n = n + 1 RETURNING n";
  return { db, next: db.prepare<[number], number>(upsert).pluck() };
}

/** Leaves out what a formatter changes: spacing, emphasis and the marks of lists. */
export function likenessOf(text: string): number {
  const plain = text.replace(/^[ \t]*(?:[-+]|\d+[.)]) /gm, "").replace(/[\s*_`]+/g, "");
  return numberOf(hash("sha256", plain));
}
