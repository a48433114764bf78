import { latestFirst } from "../../../records/replacements.js";
import { MEMORY } from "../../memory/kinds.js";
import type { Likeness } from "../embeddings/likeness.js";
import { findPosting } from "../index/posting.js";
import type { Candidate } from "../index/scope.js";
import type { Evidence } from "../ranking/rank.js";
import { broughtIn, liftAbove, type Ranked } from "../ranking/ranked.js";
import { SIGNS, type Weights } from "../ranking/weights.js";
import { isNumber } from "../words/terms.js";
import { TRACE_WORDS } from "../words/trace.js";
import { follows, isOnlyEdited } from "./follows.js";
import { type Note, noteOf } from "./note.js";

/** How many of the best results are compared with each other. */
const COMPARED = 10;
/** A fact gives its value early, so only so many of its first words may have been given up. */
const NAMES_SOUGHT = 12;

export interface Inference {
  evidence: Evidence;
  vectors: Likeness | undefined;
  weights: Weights;
  /** The current memories in scope that say that one of these words was given up. */
  leaving(terms: readonly string[]): Candidate[];
}

/** A fact by itself. A long text holds many, and one later note does not make it outdated. */
export function isStatement({ kind, trace }: Candidate): boolean {
  return kind === MEMORY && trace.length <= TRACE_WORDS;
}

/**
 * Where nobody has said what replaces what: labels each result that a later one seems to follow, and puts the later
 * one above it. A question about the past gets the one that held then. Nothing is left out. `ranked` is best first.
 */
export function withLaterFirst(ranked: Ranked[], { evidence, vectors, weights, leaving }: Inference): Ranked[] {
  const { query, terms, textOf } = evidence;
  const [best] = ranked;
  if (!best || query.isOnlyPeriod) return ranked;
  const least = weights.compared * best.score;
  const compared = ranked.slice(0, COMPARED).filter(({ candidate, score }) => isStatement(candidate) && score >= least);
  const notes = new Map<number, Note>();
  const noteFor = ({ ref, subject }: Candidate): Note => {
    if (!notes.has(ref)) notes.set(ref, noteOf(textOf(ref), subject));
    return notes.get(ref) as Note;
  };
  // In "what was it before version 3?" the number is a value, and names no other thing.
  const topic = new Map(
    terms.flatMap(({ term, weight }) => (query.isAboutPast && isNumber(term) ? [] : [[term, weight]])),
  );
  const factorsOf = ({ ref }: Candidate): Ranked["factors"] =>
    ranked.find(({ candidate }) => candidate.ref === ref)?.factors ?? {};
  const particulars = terms.filter(({ term, typed }) => !typed && (isNumber(term) || !query.words.includes(term)));
  /** The query has something of the first that the second lacks: its denial, a number, an identifier or a name. */
  const isSingledOut = (a: Candidate, b: Candidate): boolean =>
    (factorsOf(a).negation ?? 1) > (factorsOf(b).negation ?? 1) ||
    particulars.some(
      ({ postings }) => findPosting(postings, a.ref) !== undefined && findPosting(postings, b.ref) === undefined,
    );
  const enough = SIGNS.enough + SIGNS.inTalk * best.coherence;
  const isFollowedBy = (a: Candidate, b: Candidate): boolean => {
    if (a.log !== b.log || latestFirst(b, a) >= 0) return false;
    const pair = { earlier: noteFor(a), later: noteFor(b), likeness: vectors?.between(a.ref, b.ref) };
    if (!follows(pair, topic, enough) || isOnlyEdited(pair, a, b)) return false;
    return pair.later.announces || query.isAboutPast || !isSingledOut(a, b);
  };

  // "We dropped Heroku" may share no word with the query. It names what the best hit says.
  const all = [...ranked];
  for (const candidate of compared[0] === best ? leaving(noteFor(best.candidate).wording.slice(0, NAMES_SOUGHT)) : []) {
    const known = ranked.find(
      (entry) => entry.candidate.ref === candidate.ref || entry.copies?.some(({ ref }) => ref === candidate.ref),
    );
    if ((known && compared.includes(known)) || !isStatement(candidate) || !isFollowedBy(best.candidate, candidate))
      continue;
    const entry = known ?? broughtIn(candidate, least);
    compared.push(entry);
    if (!known) all.push(entry);
  }

  const latest = compared.sort((a, b) => latestFirst(a.candidate, b.candidate));
  const followers = new Map(
    latest.map((entry) => [entry, latest.filter((later) => isFollowedBy(entry.candidate, later.candidate))]),
  );
  const untilMs = query.isAboutPast ? (query.period?.until ?? -Infinity) : Infinity;
  const isTooLate = ({ candidate }: Ranked): boolean => candidate.changedAt >= untilMs;
  for (const entry of latest.toReversed()) {
    const later = followers.get(entry) as Ranked[];
    if (later[0]) entry.newer = later[0].candidate;
    const held = later.find((other) => !isTooLate(other));
    if (held) liftAbove(held, entry.score, "later");
  }
  // Without a time, the past is what came before the current fact.
  if (isTooLate(best) && (query.period || !best.newer)) {
    const before = latest.find((entry) => followers.get(entry)?.includes(best) && !(query.period && isTooLate(entry)));
    if (before) liftAbove(before, best.score, "later");
  }
  return all;
}
