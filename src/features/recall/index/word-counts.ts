import type { Terms } from "../words/terms.js";

/** How a term's count has changed. It is 0 while the term is absent, and 1 while it is there but never as a word. */
export interface Raised {
  term: string;
  from: number;
  to: number;
}

/** How often a growing text has each term, so that added lines cost only their own words. */
export class WordCounts {
  /** Words in the whole text. */
  length = 0;
  private readonly words = new Map<string, number>();
  private readonly others = new Set<string>();

  constructor({ words, forms, fillers }: Terms, labels: readonly string[]) {
    this.count(words, forms.concat(fillers, labels));
  }

  /** Returns one entry for each of the terms, repeats too. */
  add({ words, forms, fillers }: Terms): Raised[] {
    const all = words.concat(forms, fillers);
    const before = all.map((term) => this.countOf(term));
    this.count(words, forms.concat(fillers));
    return all.map((term, index) => ({ term, from: before[index] as number, to: this.countOf(term) }));
  }

  private count(words: readonly string[], others: readonly string[]): void {
    for (const word of words) this.words.set(word, (this.words.get(word) ?? 0) + 1);
    for (const term of others) this.others.add(term);
    this.length += words.length;
  }

  private countOf(term: string): number {
    return this.words.get(term) ?? Number(this.others.has(term));
  }
}
