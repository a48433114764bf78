import { LIMITS } from "../../../limits.js";
import { type MatchedTerm, rarity } from "../index/bm25.js";
import { type Posting, refIn } from "../index/posting.js";
import type { TermLookup, Totals } from "../index/term-lookup.js";
import type { Query } from "../words/query.js";
import { inflections, longerWords, partsOf } from "../words/relatives.js";
import { correctionsOf, mayBeTypo } from "../words/spelling.js";
import { isAscii } from "../words/terms.js";
import type { Weights } from "./weights.js";

/** Of a word's relatives, the shortest so many count. */
const MOST_RELATIVES = 24;
/** A query of so few words has little else to go by, so a rare word's longer forms count beside it. */
const FEW_WORDS = 3;
const FEW_HOLDERS = 10;

/** Finds what the index has for each of a query's terms. One that no record holds gives way to what was likely meant. */
export class QueryTerms {
  private guesses: number = LIMITS.queryGuesses;
  private typos: number = LIMITS.queryTypos;

  constructor(
    private readonly query: Query,
    private readonly index: TermLookup,
    private readonly totals: Totals,
    private readonly weights: Weights,
  ) {}

  /** Empty if nothing stands for the term. */
  matchesOf(term: string): MatchedTerm[] {
    const { query, index, weights } = this;
    const { language } = query;
    const own = this.match(term);
    const held = own.postings.length > 0 ? [own] : [];
    const word = query.typed.get(term);
    const whole = query.wholes.get(term);
    // Lists of stop words are generous, so such a word still tells equal matches apart. So does a piece of a number.
    if ((word && language.stopWords.has(word)) || (whole && index.holdsAny([whole]))) {
      return [{ ...own, weight: own.weight * weights.stopWord }];
    }
    if (!word) return held;

    const isForeign = language.isForeign || !isAscii(word);
    const isRare = query.words.length <= FEW_WORDS && own.postings.length < FEW_HOLDERS;
    if (!(isForeign || isRare || held.length === 0) || weights.guess === 0 || this.guesses-- <= 0) return held;
    const longer = longerWords(word, index);
    if (isForeign) {
      const all = this.merged(word, [term, ...inflections(word, language, index), ...longer], 1);
      if (all) return [held.length > 0 ? { ...own, postings: all.postings, weight: all.weight } : all];
    }
    const others = this.merged(
      word,
      longer.filter((other) => other !== term),
      weights.guess,
      own.postings,
    );
    if (held.length > 0) return others ? [own, { ...others, isBeside: true }] : held;
    const guess =
      others ?? this.corrected(word) ?? this.merged(word, inflections(word, language, index), weights.guess);
    return guess ? [guess] : partsOf(word, index).flatMap((part) => this.merged(word, [part], weights.guess) ?? []);
  }

  private match(term: string): MatchedTerm {
    const postings = this.index.postings(term);
    return { term, postings, weight: rarity(postings.length, this.totals) };
  }

  /** Several terms as one, without the records that hold the word itself. */
  private merged(
    typed: string,
    terms: readonly string[],
    trust: number,
    own: readonly Posting[] = [],
  ): MatchedTerm | undefined {
    const held: MatchedTerm[] = [];
    for (const term of [...new Set(terms)].sort().sort((a, b) => a.length - b.length)) {
      const matched = this.match(term);
      if (matched.postings.length > 0 && held.push(matched) === MOST_RELATIVES) break;
    }
    // Ascending, so that of one record's postings the one with the highest count stays.
    const all = held.flatMap(({ postings }) => postings).sort((a, b) => a - b);
    const byRef = new Map(all.map((posting) => [refIn(posting), posting]));
    for (const posting of own) byRef.delete(refIn(posting));
    if (!held[0] || byRef.size === 0) return undefined;
    const weight = trust * rarity(byRef.size + own.length, this.totals);
    return { term: held[0].term, typed, postings: [...byRef.values()], weight };
  }

  private corrected(typed: string): MatchedTerm | undefined {
    if (this.weights.typo === 0 || !isAscii(typed) || !mayBeTypo(typed) || this.typos-- <= 0) return undefined;
    const [likeliest] = correctionsOf(typed, this.index)
      .filter((correction) => !this.query.terms.includes(correction))
      .map((correction) => this.match(correction))
      .sort((a, b) => b.postings.length - a.postings.length);
    return likeliest?.postings.length
      ? { ...likeliest, typed, weight: likeliest.weight * this.weights.typo }
      : undefined;
  }
}
