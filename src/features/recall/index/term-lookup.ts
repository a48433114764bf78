import type { Store } from "../../../store/store.js";
import type { Posting } from "./posting.js";

export interface Totals {
  records: number;
  words: number;
}

/** A row of the index. Each of its terms has a space on both sides. */
export type IndexRow = [posting: Posting, terms: string];

/** One table serves all workspaces, so that thousands of them cost nothing at start-up. A prefix keeps them apart. */
export const prefixOf = (partition: number): string =>
  `${Math.abs(partition).toString(36)}${partition < 0 ? "+" : ""}_`;

const MATCHES = "SELECT rowid FROM text_index WHERE text_index MATCH ?";
const ALL = `SELECT json_group_array(rowid) FROM (${MATCHES})`;
const NEWEST = `SELECT json_group_array(rowid) FROM (${MATCHES} ORDER BY rowid DESC LIMIT ?)`;
const ANY = `${MATCHES} LIMIT 1`;

/** Terms hold no quotes, so inside quotes they are never FTS5 syntax. */
const anyOf = (tokens: readonly string[]): string => `"${tokens.join('" OR "')}"`;

export function waitingRows(store: Store): IndexRow[] {
  return store.values<IndexRow>("SELECT posting, terms FROM text_waiting").all();
}

/** Reads the text index of some partitions: FTS5, and the rows that wait for it. It lives inside one `store.read`. */
export class TermLookup {
  private readonly prefixes: string[];
  private readonly waiting: IndexRow[];
  private waitingTokens: Set<string> | undefined;

  constructor(
    private readonly store: Store,
    private readonly partitions: readonly number[],
  ) {
    this.prefixes = partitions.map(prefixOf);
    this.waiting = waitingRows(store);
  }

  totals(): Totals {
    const totals = { records: 0, words: 0 };
    const query = this.store.values<[number, number]>("SELECT records, words FROM text_totals WHERE log = ?");
    for (const partition of this.partitions) {
      const [records, words] = query.get(partition) ?? [0, 0];
      totals.records += records;
      totals.words += words;
    }
    return totals;
  }

  /** Ascending. */
  postings(term: string): Posting[] {
    return this.postingsOf(this.tokensOf(term));
  }

  /** The postings of any of the terms, ascending. */
  postingsOfAny(terms: readonly string[]): Posting[] {
    return terms.length === 0 ? [] : this.postingsOf(terms.flatMap((term) => this.tokensOf(term)));
  }

  /** The postings that this node stored last. */
  newestPostings(term: string, count: number): Posting[] {
    const tokens = this.tokensOf(term);
    const indexed = this.store.json<Posting[]>(NEWEST, anyOf(tokens), count);
    return this.waitingWith(tokens).reverse().concat(indexed).slice(0, count);
  }

  /** True if some record holds one of the terms. */
  holdsAny(terms: readonly string[]): boolean {
    const tokens = terms.flatMap((term) => this.tokensOf(term));
    const waiting = this.tokensWaiting();
    return tokens.some((token) => waiting.has(token)) || this.store.sql(ANY).get(anyOf(tokens)) !== undefined;
  }

  /** Indexed terms that start with `start`. Some may be in no record any more. */
  termsFrom(start: string): string[] {
    const scan = "SELECT json_group_array(substr(term, ?)) FROM text_terms WHERE term >= ? AND term <= ?";
    return this.prefixes.flatMap((prefix) => {
      const first = prefix + start;
      const waiting = [...this.tokensWaiting()].filter((token) => token.startsWith(first));
      const indexed = this.store.json<string[]>(scan, prefix.length + 1, first, `${first}\u{10ffff}`);
      return indexed.concat(waiting.map((token) => token.slice(prefix.length)));
    });
  }

  private tokensOf(term: string): string[] {
    return this.prefixes.map((prefix) => prefix + term);
  }

  private postingsOf(tokens: readonly string[]): Posting[] {
    const postings = this.store.json<Posting[]>(ALL, anyOf(tokens));
    // A record that was revised keeps its ref, so a waiting posting is not always the last.
    for (const posting of this.waitingWith(tokens)) {
      postings.splice(postings.findLastIndex((other) => other < posting) + 1, 0, posting);
    }
    return postings;
  }

  private waitingWith(tokens: readonly string[]): Posting[] {
    const postings: Posting[] = [];
    for (const token of tokens) {
      const spaced = ` ${token} `;
      for (const row of this.waiting) if (row[1].includes(spaced)) postings.push(row[0]);
    }
    return postings;
  }

  private tokensWaiting(): Set<string> {
    this.waitingTokens ??= new Set(this.waiting.flatMap(([, terms]) => terms.split(" ")));
    return this.waitingTokens;
  }
}
