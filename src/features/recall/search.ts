import { invariant } from "../../errors.js";
import type { RecordState } from "../../records/model.js";
import { listingOf } from "../../records/record.js";
import type { Records } from "../../records/records.js";
import { latestFirst, type Replacements } from "../../records/replacements.js";
import { DECISION } from "../decisions/kinds.js";
import { type Said, withoutCopies } from "./current/copies.js";
import { withLaterFirst } from "./current/later-first.js";
import { withReplacements } from "./current/replaced.js";
import type { Likeness } from "./embeddings/likeness.js";
import type { Neighbour } from "./embeddings/nearest.js";
import { meanLengthOf, rarity, type Scores, scoreAll } from "./index/bm25.js";
import { refIn } from "./index/posting.js";
import type { Candidate, Scope } from "./index/scope.js";
import { inTie, shortlist } from "./index/shortlist.js";
import type { TermLookup } from "./index/term-lookup.js";
import { type Explanation, explanationOf, rounded } from "./ranking/explanation.js";
import { fitOf } from "./ranking/match.js";
import { diversified, withSuccessors } from "./ranking/order.js";
import { passageOf } from "./ranking/passage.js";
import { poolOf } from "./ranking/pool.js";
import { QueryTerms } from "./ranking/query-terms.js";
import { type Evidence, REPORTING_LAG_MS, rank, ZONE_LEAD_MS } from "./ranking/rank.js";
import { bestFirst, type Ranked } from "./ranking/ranked.js";
import { PROMPT, WEIGHTS, type Weights } from "./ranking/weights.js";
import { ENGLISH, type QueryLanguage } from "./words/language.js";
import { parseQuery, type Query } from "./words/query.js";
import { leftFormOf } from "./words/terms.js";

export interface SearchRequest {
  text: string;
  language?: QueryLanguage;
  scope: Scope;
  limit: number;
  nowMs: number;
  /** Replaced memories are results too. */
  past?: boolean | undefined;
  /** The records in scope whose vectors are closest to the query's, closest first. */
  meaning?: { nearest: readonly Neighbour[]; likeness: Likeness } | undefined;
  /** Rank by `meaning` alone. */
  isSemantic?: boolean;
  /** The caller sees one subject, and `match` must not tell it which words the others use. */
  isConfined?: boolean;
  /** Leaves only the results that pass this test, and what has taken their place. */
  bar?: ((evidence: Evidence) => (entry: Ranked) => boolean) | undefined;
  weights?: Weights;
}

export interface Found {
  record: RecordState;
  score: number;
  supersededBy: string[];
  /** The id of the later memory that seems to make it outdated. */
  newer: string | undefined;
  copies: RecordState[];
  explain(): Explanation;
  /** Of the record's text, if that is long: the part that matches best. */
  passage(text: string): string | undefined;
}

export interface Answer {
  found: Found[];
  /** How well the best of them fits, from 0 to 1. */
  fit: number;
}

/** More hits than this hardly change the first ten results. */
const HITS = 30;
/** The other hits are too weak to lift a neighbour into the results. */
const LEADING_SHARE = 2 / 3;

/** A word that so many notes give up is too common to name anything. Of fewer, the latest are read. */
const MOST_LEAVING = 100;
const LEAVING_READ = 8;

export function hitsFor(limit: number): number {
  return Math.max(HITS, Math.ceil(1.5 * limit));
}

/** Each model has its own range of cosines, so closeness runs from the last of the nearest (0) to the first (1). */
function closenessOf(nearest: readonly Neighbour[] = []): Map<number, number> {
  const first = nearest[0]?.cosine ?? 0;
  const last = nearest.length > 1 ? (nearest.at(-1)?.cosine ?? 0) : 0;
  const above = nearest.filter(({ cosine }) => cosine > Math.max(last, 0));
  return new Map(above.map(({ ref, cosine }) => [ref, (cosine - last) / (first - last)]));
}

function byCosine(scope: Scope, nearest: readonly Neighbour[]): Ranked[] {
  const cosines = new Map(nearest.filter(({ cosine }) => cosine > 0).map(({ ref, cosine }) => [ref, cosine]));
  return scope.candidates([...cosines.keys()]).map((candidate): Ranked => {
    const score = cosines.get(candidate.ref) as number;
    return { candidate, score, parts: { meaning: score }, factors: {}, coherence: 0 };
  });
}

/** Finds the hits, gathers their context, ranks them, and puts what is current first. It lives for one query, inside one `store.read`. */
export class Search {
  private readonly loaded = new Map<number, RecordState>();

  constructor(
    private readonly records: Records,
    private readonly index: TermLookup,
    private readonly replacements: Replacements,
  ) {}

  find(request: SearchRequest, evidence = this.gather(request)): Answer {
    const { scope, limit, meaning, weights = WEIGHTS } = request;
    const { query, terms } = evidence;
    const scored = bestFirst(
      meaning && request.isSemantic
        ? byCosine(scope, meaning.nearest.slice(0, hitsFor(limit)))
        : rank(evidence, weights),
    );
    const passed = request.bar && scored.slice(0, HITS).filter(request.bar(evidence));
    if (passed?.length === 0) return { found: [], fit: 0 };
    const hits = scored.slice(0, 1);
    const current = withReplacements(scored, this.replacements, scope, query, request.past === true);
    const distinct = withoutCopies(current, (candidate) => this.saidBy(candidate));
    const leaving = (words: readonly string[]): Candidate[] => this.leaving(words, scope);
    const inferred = withLaterFirst(distinct, { evidence, vectors: meaning?.likeness, weights, leaving });
    const successors = ({ kind, ref, isNamed }: Candidate): number[] =>
      kind === DECISION && isNamed ? this.replacements.claimsOn(ref).map((claim) => claim.ref) : [];
    const wanted = passed ? this.passing(inferred, passed) : inferred;
    const ordered = withSuccessors(
      diversified(wanted, limit, weights),
      (decision) => scope.candidates(successors(decision)).sort(inTie),
      weights,
    ).slice(0, limit);
    const found = ordered.map(
      (entry): Found => ({
        record: this.load(entry.candidate.ref),
        score: rounded(entry.score),
        supersededBy: successors(entry.candidate)
          .map((ref) => this.load(ref).id)
          .sort(),
        newer: entry.newer?.id,
        copies: entry.copies?.map(({ ref }) => this.load(ref)) ?? [],
        explain: () => explanationOf(entry, terms),
        passage: (text) => passageOf(text, terms),
      }),
    );
    const closest = meaning?.nearest[0] && meaning.likeness.of(meaning.nearest[0].cosine);
    return {
      found,
      fit: fitOf(ordered.length > 0 ? [...hits, ...ordered] : [], evidence, closest, request.isConfined),
    };
  }

  gather(request: SearchRequest): Evidence {
    const { text, language = ENGLISH, scope, limit, nowMs, weights = WEIGHTS } = request;
    const newestMs = (): number => Math.min(nowMs, Math.max(0, ...scope.newest(1).map(({ at }) => at)) || nowMs);
    const query = parseQuery(text, { nowMs, newestMs }, language);
    const totals = this.index.totals();
    const meanLength = meanLengthOf(totals);
    const finder = new QueryTerms(query, this.index, totals, weights);
    const matches = query.terms.map((term) => finder.matchesOf(term));
    const terms = matches.flat();
    const count = hitsFor(limit);
    const closeness = closenessOf(request.meaning?.nearest);
    const lists = this.hitsOf(query, scoreAll(terms, meanLength), scope, count, weights);
    lists.push(scope.candidates([...closeness.keys()].slice(0, count)));
    const pool = poolOf(
      lists.flat(),
      lists.flatMap((hits) => hits.slice(0, count * LEADING_SHARE)),
      scope,
    );
    const textOf = (ref: number): string => listingOf(this.load(ref))?.text ?? "";
    const lacksVector = (ref: number): boolean =>
      request.meaning !== undefined && !request.meaning.likeness.vectorOf(ref);
    const likenessOf = (ref: number): number => {
      const near = request.meaning?.nearest.find((neighbour) => neighbour.ref === ref);
      return (near && request.meaning?.likeness.of(near.cosine)) ?? 0;
    };
    const unknown = matches.filter((some) => some.length === 0).length;
    const fullMatch = terms.reduce(
      (total, { weight, isBeside }) => total + (isBeside ? 0 : weight),
      unknown * rarity(0, totals),
    );
    return {
      query,
      matches,
      terms,
      unknown,
      totals,
      meanLength,
      fullMatch,
      pool,
      closeness,
      lacksVector,
      likenessOf,
      textOf,
    };
  }

  /** Of the ranking, the best of `passed`, and the records that repeat, replace or seem to follow those. */
  private passing(ranking: readonly Ranked[], passed: readonly Ranked[]): Ranked[] {
    const best = Math.max(0, ...passed.map(({ score }) => score));
    const hits = passed.filter(({ score }) => score >= best * PROMPT.ofBest).map(({ candidate }) => candidate);
    const refs = new Set(hits.flatMap((hit) => [hit, ...this.replacements.currentOf(hit.ref)]).map(({ ref }) => ref));
    const isKept = ({ candidate, copies = [] }: Ranked): boolean =>
      [candidate, ...copies].some(({ ref }) => refs.has(ref));
    for (const { newer } of ranking.filter(isKept)) if (newer) refs.add(newer.ref);
    return ranking.filter(isKept);
  }

  /** The latest current memories that say that one of the words was given up. */
  private leaving(words: readonly string[], scope: Scope): Candidate[] {
    const refs = new Set(this.index.postingsOfAny(words.map(leftFormOf)).map(refIn));
    if (refs.size > MOST_LEAVING) return [];
    return scope
      .candidates([...refs])
      .filter((candidate) => !this.replacements.isReplaced(candidate))
      .sort(latestFirst)
      .slice(0, LEAVING_READ);
  }

  /** Undefined for a memory with more to show than its text: a conflict, or that it was replaced. */
  private saidBy(candidate: Candidate): Said | undefined {
    const record = this.load(candidate.ref);
    if (record.conflicts.length > 0 || this.replacements.isReplaced(candidate)) return undefined;
    return { text: listingOf(record)?.text ?? "", subject: candidate.subject };
  }

  private load(ref: number): RecordState {
    const record = this.loaded.get(ref) ?? this.records.load(ref);
    invariant(record, "an indexed record exists");
    this.loaded.set(ref, record);
    return record;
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
