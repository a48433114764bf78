import { invariant } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { RecordState } from "../../records/model.js";
import { listingOf } from "../../records/record.js";
import type { Records } from "../../records/records.js";
import { DECISION } from "../decisions/kinds.js";
import { type MatchedTerm, meanLengthOf, rarity, type Scores, scoreAll } from "./bm25.js";
import type { Neighbour } from "./embeddings/nearest.js";
import { diversified, withSuccessors } from "./order.js";
import { passageOf } from "./passage.js";
import { poolOf } from "./pool.js";
import { findPosting } from "./posting.js";
import { flattened, parseQuery, type Query } from "./query.js";
import { type Evidence, type Ranked, REPORTING_LAG_MS, rank, ZONE_LEAD_MS } from "./rank.js";
import type { Candidate, Scope } from "./scope.js";
import { byId, shortlist } from "./shortlist.js";
import { correctionsOf, mayBeTypo } from "./spelling.js";
import type { TermLookup, Totals } from "./term-lookup.js";
import { WEIGHTS, type Weights } from "./weights.js";

export interface SearchRequest {
  text: string;
  scope: Scope;
  limit: number;
  nowMs: number;
  /** The records in scope whose vectors are closest to the query's, by ref, from 0 to 1. */
  closeness?: ReadonlyMap<number, number>;
  weights?: Weights;
}

export interface Explanation extends Pick<Ranked, "parts" | "factors" | "coherence"> {
  /** The query's terms that the record holds. A mended typo reads "typed → term". */
  matched: string[];
}

export interface Found {
  record: RecordState;
  score: number;
  supersededBy: string[];
  explain(): Explanation;
  /** Of the record's text, if that is long: the part that matches best. */
  passage(text: string): string | undefined;
}

/** More hits than this hardly change the first ten results. */
const HITS = 30;
/** The other hits are too weak to lift a neighbour into the results. */
const LEADING_SHARE = 2 / 3;

export function hitsFor(limit: number): number {
  return Math.max(HITS, Math.ceil(1.5 * limit));
}

function rounded(value: number): number {
  return Number(value.toPrecision(6));
}

function explanationOf({ candidate, parts, factors, coherence }: Ranked, terms: readonly MatchedTerm[]): Explanation {
  const without = (values: Record<string, number>, neutral: number): Record<string, number> =>
    Object.fromEntries(
      Object.entries(values).flatMap(([name, value]) => (value === neutral ? [] : [[name, rounded(value)]])),
    );
  return {
    matched: terms
      .filter(({ postings }) => findPosting(postings, candidate.ref) !== undefined)
      .map(({ term, typo }) => (typo ? `${typo} → ${term}` : term)),
    parts: without(parts, 0),
    factors: without(factors, 1),
    coherence: rounded(coherence),
  };
}

/** Finds the hits, gathers their context, and ranks. It lives for one query, inside one `store.read`. */
export class Search {
  private readonly loaded = new Map<number, RecordState>();

  constructor(
    private readonly records: Records,
    private readonly index: TermLookup,
  ) {}

  find(request: SearchRequest): Found[] {
    const { scope, limit, weights = WEIGHTS } = request;
    const evidence = this.gather(request);
    const ranked = diversified(rank(evidence, weights), limit, weights);
    return this.results(ranked, scope, evidence.terms, limit, weights);
  }

  gather({ text, scope, limit, nowMs, closeness = new Map(), weights = WEIGHTS }: SearchRequest): Evidence {
    const newestMs = (): number => Math.min(nowMs, Math.max(0, ...scope.newest(1).map(({ at }) => at)) || nowMs);
    const query = parseQuery(text, { nowMs, newestMs });
    const totals = this.index.totals();
    const meanLength = meanLengthOf(totals);
    const terms = this.termsFor(query, totals, weights);
    const count = hitsFor(limit);
    const lists = this.hitsOf(query, scoreAll(terms, meanLength), scope, count, weights);
    lists.push(scope.candidates([...closeness.keys()]));
    const pool = poolOf(
      lists.flat(),
      lists.flatMap((hits) => hits.slice(0, count * LEADING_SHARE)),
      scope,
    );
    const quotes = (ref: number): boolean => flattened(listingOf(this.load(ref))?.text ?? "").includes(query.phrase);
    const unknown = query.terms.length - terms.length;
    const fullMatch = terms.reduce((total, { weight }) => total + weight, unknown * rarity(0, totals));
    return { query, terms, meanLength, fullMatch, pool, closeness, quotes };
  }

  /** By cosine alone. */
  byMeaning(scope: Scope, nearest: readonly Neighbour[], limit: number): Found[] {
    const cosines = new Map(nearest.filter(({ cosine }) => cosine > 0).map(({ ref, cosine }) => [ref, cosine]));
    const ranked = scope.candidates([...cosines.keys()]).map((candidate): Ranked => {
      const score = cosines.get(candidate.ref) as number;
      return { candidate, score, parts: { meaning: score }, factors: {}, coherence: 0 };
    });
    return this.results(diversified(ranked, limit, WEIGHTS), scope, [], limit, WEIGHTS);
  }

  private results(
    ranked: Ranked[],
    scope: Scope,
    terms: readonly MatchedTerm[],
    limit: number,
    weights: Weights,
  ): Found[] {
    const successors = ({ kind, log, id }: Candidate): number[] =>
      kind === DECISION ? this.index.successorsOf(log, id) : [];
    const ordered = withSuccessors(ranked, (decision) => scope.candidates(successors(decision)).sort(byId), weights);
    return ordered.slice(0, limit).map((entry) => ({
      record: this.load(entry.candidate.ref),
      score: rounded(entry.score),
      supersededBy: successors(entry.candidate)
        .map((ref) => this.load(ref).id)
        .sort(),
      explain: () => explanationOf(entry, terms),
      passage: (text) => passageOf(text, terms),
    }));
  }

  private load(ref: number): RecordState {
    const record = this.loaded.get(ref) ?? this.records.load(ref);
    invariant(record, "an indexed record exists");
    this.loaded.set(ref, record);
    return record;
  }

  /** The query's terms that some record holds. One that none holds may be a typo, and gives way to its correction. */
  private termsFor(query: Query, totals: Totals, weights: Weights): MatchedTerm[] {
    const match = (term: string): MatchedTerm => {
      const postings = this.index.postings(term);
      return { term, postings, weight: rarity(postings.length, totals) };
    };
    let mendable = weights.typo > 0 ? LIMITS.queryTypos : 0;
    return query.terms.flatMap((term) => {
      const matched = match(term);
      if (matched.postings.length > 0) return matched;
      const typo = query.typed.get(term);
      if (!typo || !mayBeTypo(typo) || mendable-- <= 0) return [];
      const [likeliest] = correctionsOf(typo, this.index)
        .filter((correction) => !query.terms.includes(correction))
        .map(match)
        .sort((a, b) => b.postings.length - a.postings.length);
      return likeliest?.postings.length ? { ...likeliest, typo, weight: likeliest.weight * weights.typo } : [];
    });
  }

  /** A period gets hits of its own, since its best match may be far down among all matches. */
  private hitsOf(
    { period, isOnlyPeriod }: Query,
    scores: Scores,
    scope: Scope,
    count: number,
    weights: Weights,
  ): Candidate[][] {
    const hits = shortlist(scores, scope, count);
    if (!period || weights.period === 0) return [hits];
    if (isOnlyPeriod) return [hits, scope.during(period.since, period.until - 1).newest(count)];
    const around = scope.during(period.since - ZONE_LEAD_MS, period.until + REPORTING_LAG_MS);
    return [hits, shortlist(scores, around, Math.ceil(count / 2))];
  }
}
