import { DAY_MS } from "../../../limits.js";
import { DECISION } from "../../decisions/kinds.js";
import { type MatchedTerm, saturated, termScores } from "../index/bm25.js";
import { inTie } from "../index/shortlist.js";
import type { Totals } from "../index/term-lookup.js";
import type { Period } from "../words/period.js";
import { deniedIn, flattened, type Query } from "../words/query.js";
import { termsOf } from "../words/terms.js";
import { markOf, TRACE_WORDS } from "../words/trace.js";
import type { Member } from "./pool.js";
import type { Ranked } from "./ranked.js";
import { SharedWords } from "./shared-words.js";
import type { Weights } from "./weights.js";

/** All that the ranking goes by. */
export interface Evidence {
  query: Query;
  /** For each of the query's terms, what stands for it. `terms` is the same in one list. */
  matches: readonly MatchedTerm[][];
  terms: readonly MatchedTerm[];
  totals: Totals;
  /** How many of the query's terms nothing stands for. */
  unknown: number;
  meanLength: number;
  /** What a text of the usual length would score if it held each word of the query once. */
  fullMatch: number;
  pool: readonly Member[];
  /** By ref, from 0 to 1 for the closest vector. */
  closeness: ReadonlyMap<number, number>;
  /** Whether the query has a vector and the record has none yet. */
  lacksVector(ref: number): boolean;
  /** How alike the record and the query are in meaning, from about 0 to 1. 0 without vectors. */
  likenessOf(ref: number): number;
  /** It reads the record, so it is asked sparingly. */
  textOf(ref: number): string;
}

/** A text longer than this many words stands more and more on its own. */
const SELF_CONTAINED_WORDS = 25;
/** What happened is often written down in the days after. */
export const REPORTING_LAG_MS = 7 * DAY_MS;
/** Periods are read in UTC, and the asker's day may start this much earlier. */
export const ZONE_LEAD_MS = DAY_MS / 2;
/** Being from the period is also worth this share of the best match by itself: a weak match there is worth seeing. */
const PERIOD_PART = 0.3;
/** The less of the query the best text match covers, the more the vectors count, up to the inverse of this. */
const LEAST_COVERAGE = 0.25;
/** A neighbour's vector says less of a memory than its words do, and less again unless it is among the closest. */
const LENT_MEANING = 0.5;
/** How many of the best matches others are compared with. */
const MODELS = 3;
/** Likeness counts up to here, so that copies of a text do not vote each other up. */
const FULL_LIKENESS = 0.4;

const TIME_MARKS =
  termsOf(`yesterday today tonight tomorrow ago since last next recently week weekend month year monday tuesday wednesday
    thursday friday saturday sunday january february march april june july august september october november december
    `).words.map(markOf);

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** 1 inside the period, fading to 0 on both sides. */
function nearness(at: number, { since, until }: Period): number {
  if (at < since) return Math.max(0, 1 - (since - at) / ZONE_LEAD_MS) / 2;
  return at < until ? 1 : Math.max(0, 1 - (at - until) / REPORTING_LAG_MS);
}

/** Each session's match as a whole, from 0 to 1: BM25 again, with the session's hits as one text. */
function sessionScores({ pool, terms }: Evidence, own: readonly number[][]): number[] {
  const uses: number[][] = [];
  for (const { place, thread, isHit } of pool) {
    if (isHit) uses[thread] = (own[place] as number[]).map((score, term) => score + (uses[thread]?.[term] ?? 0));
  }
  const scores = uses.map((used) =>
    sum(terms.map(({ weight }, term) => weight * saturated((used[term] as number) / weight))),
  );
  const best = Math.max(...scores) || 1;
  return scores.map((score) => score / best);
}

/** The marks of the query's adjacent words. A pair is worth its commoner word. */
function pairsOf({ query, terms }: Evidence): { marks: string; worth: number }[] {
  const weightOf = (word: string): number => terms.find(({ term }) => term === word)?.weight ?? 0;
  return query.words.slice(1, TRACE_WORDS).map((second, place) => {
    const first = query.words[place] as string;
    return { marks: markOf(first) + markOf(second), worth: Math.min(weightOf(first), weightOf(second)) };
  });
}

interface Lender {
  ref: number;
  place: number;
  share: number;
}

/** The neighbours that a memory may borrow from, each with its share. */
function lendersOf({ before, after }: Member, coherence: number, weights: Weights): Lender[] {
  const lenders: Lender[] = [];
  const add = (neighbour: Member | undefined, share: number): void => {
    if (neighbour && share > 0) lenders.push({ ref: neighbour.ref, place: neighbour.place, share });
  };
  for (const neighbour of before) {
    const isQuestion = neighbour === before[0] && neighbour?.trace.asked !== null;
    add(neighbour, coherence * weights.before + (isQuestion ? weights.reply : 0));
  }
  for (const neighbour of after) add(neighbour, coherence * weights.after);
  return lenders;
}

/** True if the query holds every word of the subject. */
function isNamed(subject: string, { terms }: Query): boolean {
  const { words, fillers } = termsOf(subject);
  const name = words.length > 0 ? words : fillers;
  return name.length > 0 && name.every((word) => terms.includes(word));
}

function isKindOfAnswer({ kind, trace }: Member, { asks }: Query): boolean {
  return asks === "why" ? kind === DECISION : asks === "when" && TIME_MARKS.some((mark) => trace.marks.includes(mark));
}

function deniesAlike({ ref, trace }: Member, { query: { denied }, textOf }: Evidence): boolean {
  return denied !== undefined && trace.marks.includes(markOf(denied)) && deniedIn(textOf(ref)).includes(denied);
}

/** 1 for a text that holds the query to the letter, and a quarter for one that holds all its words. */
function exactness(
  { ref, trace }: Member,
  scores: readonly number[],
  { query, terms, unknown, textOf }: Evidence,
): number {
  const holdsKnown = scores.length > 0 && scores.every((score, term) => score > 0 || terms[term]?.isBeside);
  const mayQuote = trace.length > TRACE_WORDS ? holdsKnown : trace.marks.includes(query.phraseMarks);
  if (
    query.phrase !== "" &&
    mayQuote &&
    scores.some((score) => score > 0) &&
    flattened(textOf(ref)).includes(query.phrase)
  )
    return 1;
  return holdsKnown && unknown === 0 ? 0.25 : 0;
}

/** For each member: how like the best few matches it is. */
function relatedness(pool: readonly Member[], shared: SharedWords, matches: readonly number[]): number[] {
  const related = pool.map(() => 0);
  const matchOf = ({ place }: Member): number => matches[place] as number;
  const hits = pool.filter(({ isHit }) => isHit).sort((a, b) => matchOf(b) - matchOf(a) || inTie(a, b));
  for (const model of hits.slice(0, MODELS)) {
    shared.likenessTo(model).forEach((likeness, place) => {
      const counted = place === model.place ? FULL_LIKENESS : Math.min(FULL_LIKENESS, likeness);
      related[place] = (related[place] as number) + counted * (matches[model.place] as number);
    });
  }
  return related;
}

/** Scores the members of the pool that match, or that borrow from a neighbour that does. In no order. */
export function rank(evidence: Evidence, weights: Weights): Ranked[] {
  const { query, terms, meanLength, pool, closeness } = evidence;
  if (pool.length === 0) return [];
  const marks = terms.map(({ term }) => markOf(term));
  const own = pool.map(({ ref }) => termScores(terms, ref, meanLength));
  const matches = own.map(sum);
  const best = Math.max(...matches) || 1;

  const shared = new SharedWords(pool, marks.join(""));
  const coherences = shared.coherence();
  const sessions = sessionScores(evidence, own);
  const related = relatedness(pool, shared, matches);
  const pairs = pairsOf(evidence);
  const usualLength = Math.min(meanLength, SELF_CONTAINED_WORDS);
  const talk = sum(pool.map(({ thread }) => coherences[thread] as number)) / pool.length;
  const coverage = Math.max(LEAST_COVERAGE, Math.min(1, best / evidence.fullMatch));
  // Until a record has its vector, it is taken to be as close as its words are. Only a good match is worth asking about.
  const unembedded = pool.filter(
    ({ ref, place }) => (matches[place] as number) >= best / 2 && !closeness.has(ref) && evidence.lacksVector(ref),
  );
  const assumed = new Map(
    unembedded.map(({ ref, place }) => [
      ref,
      Math.min(1, (matches[place] as number) / Math.min(best, evidence.fullMatch)),
    ]),
  );
  const meaningOf = (ref: number): number => {
    const close = closeness.get(ref) ?? assumed.get(ref) ?? 0;
    // A note that stands alone is told by its vector, so the closest few count most.
    return (1 - talk) * weights.meaning * close ** 2 + talk * weights.meaningInTalk * close;
  };

  const ranked: Ranked[] = [];
  for (const member of pool) {
    const { trace, place, thread } = member;
    const coherence = (coherences[thread] as number) * (usualLength / meanLength);
    const lenders = lendersOf(member, coherence, weights);

    // Each query word counts once: from the memory itself, or from the neighbour that lends more.
    let text = 0;
    let borrowed = 0;
    (own[place] as number[]).forEach((score, term) => {
      const kept = score > 0 && trace.asked?.includes(marks[term] as string) ? score * (1 - weights.asked) : score;
      let most = kept;
      for (const lender of lenders) most = Math.max(most, lender.share * (own[lender.place]?.[term] as number));
      text += kept;
      borrowed += most - kept;
    });
    let meaning = meaningOf(member.ref);
    for (const { ref, share } of lenders) meaning += LENT_MEANING * share * (closeness.get(ref) ?? 0) * meaningOf(ref);
    if (!member.isHit && text + borrowed === 0 && (meaning === 0 || lenders.length === 0)) continue;

    const held = text > 0 ? pairs.filter((pair) => trace.marks.includes(pair.marks)) : [];
    const inPeriod = query.period
      ? weights.period * Math.max(nearness(member.at, query.period), nearness(member.changedAt, query.period))
      : 0;
    const parts = {
      text: text / best,
      pairs: (weights.pair * sum(held.map(({ worth }) => worth))) / best,
      neighbours: borrowed / best,
      meaning: meaning / coverage,
      session: weights.session * coherence * (sessions[thread] as number),
      related: (weights.related * (related[place] as number)) / best,
      period: inPeriod * (query.isOnlyPeriod ? 1 : PERIOD_PART),
    };
    const factors = {
      exact: 1 + weights.exact * exactness(member, own[place] as number[], evidence),
      subject: (matches[place] as number) > 0 && isNamed(member.subject, query) ? 1 + weights.subject : 1,
      period: 1 + inPeriod,
      answer: isKindOfAnswer(member, query) ? 1 + weights.answer : 1,
      negation: deniesAlike(member, evidence) ? 1 + weights.negation : 1,
      substance: Math.min(2, (trace.length + 1) / usualLength) ** (weights.substance * coherence),
    };
    const score =
      (parts.text + parts.pairs + parts.neighbours + parts.meaning + parts.session + parts.related + parts.period) *
      (factors.exact * factors.subject * factors.period * factors.answer * factors.negation * factors.substance);
    ranked.push({ candidate: member, score, parts, factors, coherence });
  }
  return ranked;
}
