import { DAY_MS } from "../limits.js";
import { KIND } from "../log/header.js";
import { type MatchedTerm, saturated, termScores } from "./bm25.js";
import type { Period } from "./period.js";
import type { Member } from "./pool.js";
import type { Query } from "./query.js";
import type { Candidate } from "./scope.js";
import { SharedWords, sessionKey } from "./shared-words.js";
import { termsOf } from "./terms.js";
import { hashOf } from "./trace.js";
import type { Weights } from "./weights.js";

/** A score is the sum of its parts times each of its factors. */
export interface Ranked {
  candidate: Candidate;
  score: number;
  parts: Partial<Record<"text" | "pairs" | "neighbours" | "meaning" | "session" | "related" | "period", number>>;
  factors: Partial<
    Record<"exact" | "subject" | "period" | "answer" | "substance" | "duplicate" | "supersession", number>
  >;
  /** How far its session counted as context, from 0 to 1. */
  coherence: number;
}

/** All that the ranking goes by. */
export interface Evidence {
  query: Query;
  terms: readonly MatchedTerm[];
  meanLength: number;
  pool: readonly Member[];
  /** By ref, from 0 to 1 for the closest vector. */
  closeness: ReadonlyMap<number, number>;
  /** Whether the record's text holds the query's phrase. It reads the text, so it is asked sparingly. */
  quotes(ref: number): boolean;
}

/** A text longer than this many words stands more and more on its own. */
const SELF_CONTAINED_WORDS = 25;
/** What happened is often written down in the days after. */
export const REPORTING_LAG_MS = 7 * DAY_MS;
/** Periods are read in UTC, and the asker's day may start this much earlier. */
export const ZONE_LEAD_MS = DAY_MS / 2;
/** Being from the period is also worth this share of the best match by itself: a weak match there is worth seeing. */
const PERIOD_PART = 0.3;
/** How many of the best matches others are compared with. */
const MODELS = 3;
/** Likeness counts up to here, so that copies of a text do not vote each other up. */
const FULL_LIKENESS = 0.4;

const TIME_WORDS = new Set(
  termsOf(`yesterday today tonight tomorrow ago since last next recently week weekend month year monday tuesday wednesday
    thursday friday saturday sunday january february march april june july august september october november december
    `).words.map(hashOf),
);

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** 1 inside the period, fading to 0 on both sides. */
function nearness(at: number, { since, until }: Period): number {
  if (at < since) return Math.max(0, 1 - (since - at) / ZONE_LEAD_MS) / 2;
  return at < until ? 1 : Math.max(0, 1 - (at - until) / REPORTING_LAG_MS);
}

/** Each session's match as a whole, from 0 to 1: BM25 again, with the session's hits as one text. */
function sessionScores(
  pool: readonly Member[],
  own: Map<Member, number[]>,
  terms: Evidence["terms"],
): Map<string, number> {
  const uses = new Map<string, number[]>();
  for (const member of pool.filter(({ isHit }) => isHit)) {
    const known = uses.get(sessionKey(member));
    uses.set(
      sessionKey(member),
      (own.get(member) ?? []).map((score, term) => score + (known?.[term] ?? 0)),
    );
  }
  const scores = [...uses.values()].map((used) =>
    sum(terms.map(({ weight }, term) => weight * saturated((used[term] ?? 0) / weight))),
  );
  const best = Math.max(...scores) || 1;
  return new Map([...uses.keys()].map((key, place) => [key, (scores[place] ?? 0) / best]));
}

/** Scores the query's adjacent words where a text has them adjacent too. A pair is worth its commoner word. */
function pairScorer({ query, terms }: Evidence): (hashes: readonly number[]) => number {
  const weightOf = (word = ""): number => terms.find(({ term }) => term === word)?.weight ?? 0;
  const pairs = query.words
    .slice(1, terms.length * 2)
    .map((word, place) => [query.words[place] as string, word] as const)
    .map(([first, second]) => ({
      first: hashOf(first),
      second: hashOf(second),
      worth: Math.min(weightOf(first), weightOf(second)),
    }));
  return (hashes) => {
    let score = 0;
    for (const { first, second, worth } of pairs) {
      let place = hashes.indexOf(first);
      while (place >= 0 && hashes[place + 1] !== second) place = hashes.indexOf(first, place + 1);
      if (place >= 0) score += worth;
    }
    return score;
  };
}

/** The neighbours that a memory may borrow from, each with its share. */
function lendersOf(member: Member, coherence: number, weights: Weights): [Member, number][] {
  const lenders: [Member, number][] = [];
  member.before.forEach((neighbour, step) => {
    const share = coherence * weights.before + (step === 0 && neighbour?.trace.asks ? weights.reply : 0);
    if (neighbour && share > 0) lenders.push([neighbour, share]);
  });
  for (const neighbour of member.after)
    if (neighbour && coherence > 0) lenders.push([neighbour, coherence * weights.after]);
  return lenders;
}

function subjectMatcher({ terms }: Query): (subject: string) => boolean {
  const named = new Map<string, boolean>();
  return (subject) => {
    if (!named.has(subject)) {
      const { words, fillers } = termsOf(subject);
      const name = words.length > 0 ? words : fillers;
      named.set(subject, name.length > 0 && name.every((word) => terms.includes(word)));
    }
    return named.get(subject) === true;
  };
}

function isKindOfAnswer({ kind, trace }: Member, { asks }: Query): boolean {
  return asks === "why" ? kind === KIND.decision : asks === "when" && trace.hashes.some((hash) => TIME_WORDS.has(hash));
}

/** Scores the members of the pool that match, or that borrow from a neighbour that does. In no order. */
export function rank(evidence: Evidence, weights: Weights): Ranked[] {
  const { query, terms, meanLength, pool, closeness } = evidence;
  const termHashes = terms.map(({ term }) => hashOf(term));
  const own = new Map(pool.map((member) => [member, termScores(terms, member.ref, meanLength)]));
  const totals = pool
    .map((member) => ({ member, total: sum(own.get(member) ?? []) }))
    .sort((a, b) => b.total - a.total);
  const best = totals[0]?.total || 1;

  const shared = new SharedWords(pool, termHashes);
  const coherences = shared.coherence();
  const sessions = sessionScores(pool, own, terms);
  const models = totals
    .slice(0, MODELS)
    .map(({ member, total }) => ({ member, total, likeness: shared.likenessTo(member) }));
  const pairScore = pairScorer(evidence);
  const isNamed = subjectMatcher(query);
  const usualLength = Math.min(meanLength, SELF_CONTAINED_WORDS);
  const mayBeQuoted = query.phrase.includes(" ") || query.terms.length > 1;

  return pool.flatMap((member, place): Ranked[] => {
    const { trace } = member;
    const scores = own.get(member) as number[];
    const coherence = (coherences.get(sessionKey(member)) ?? 0) * Math.min(1, SELF_CONTAINED_WORDS / meanLength);
    const lenders = lendersOf(member, coherence, weights);

    // Each query word counts once: from the memory itself, or from the neighbour that lends more.
    let text = 0;
    let borrowed = 0;
    scores.forEach((score, term) => {
      const kept = score * (trace.asked.includes(termHashes[term] as number) ? 1 - weights.asked : 1);
      let most = kept;
      for (const [lender, share] of lenders) most = Math.max(most, share * (own.get(lender)?.[term] ?? 0));
      text += kept;
      borrowed += most - kept;
    });
    let meaning = closeness.get(member.ref) ?? 0;
    for (const [lender, share] of lenders) meaning += share * (closeness.get(lender.ref) ?? 0);
    if (!member.isHit && text + borrowed + meaning === 0) return [];

    let related = 0;
    for (const model of models) {
      const likeness = model.member === member ? FULL_LIKENESS : Math.min(FULL_LIKENESS, model.likeness[place] ?? 0);
      related += (likeness * model.total) / best;
    }
    const inPeriod = query.period ? weights.period * nearness(member.at, query.period) : 0;
    const holdsAll = mayBeQuoted && scores.length > 0 && !scores.includes(0);
    const parts = {
      text: text / best,
      pairs: text > 0 ? (weights.pair * pairScore(trace.hashes)) / best : 0,
      neighbours: borrowed / best,
      meaning: weights.meaning * meaning,
      session: weights.session * coherence * (sessions.get(sessionKey(member)) ?? 0),
      related: weights.related * related,
      period: inPeriod * (query.isOnlyPeriod ? 1 : PERIOD_PART),
    };
    const factors = {
      exact: holdsAll && evidence.quotes(member.ref) ? 1 + weights.exact : 1,
      subject: isNamed(member.subject) ? 1 + weights.subject : 1,
      period: 1 + inPeriod,
      answer: isKindOfAnswer(member, query) ? 1 + weights.answer : 1,
      substance: Math.min(2, (trace.length + 1) / usualLength) ** (weights.substance * coherence),
    };
    const score = Object.values(factors).reduce((product, factor) => product * factor, sum(Object.values(parts)));
    return [{ candidate: member, score, parts, factors, coherence }];
  });
}
