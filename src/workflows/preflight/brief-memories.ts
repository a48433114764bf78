// Which memories matter most as a session starts, when there is no question to go by.
import { Review } from "../../features/recall/current/review.js";
import { refIn } from "../../features/recall/index/posting.js";
import { type Candidate, Scope } from "../../features/recall/index/scope.js";
import { TermLookup } from "../../features/recall/index/term-lookup.js";
import type { RecallParts } from "../../features/recall/parts.js";
import { isOfAnotherProject } from "../../features/recall/project-facts.js";
import { isEveryday } from "../../features/recall/words/everyday.js";
import { indexTermsOf, termsOf } from "../../features/recall/words/terms.js";
import { LIMITS } from "../../limits.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import type { Workspace } from "../../names.js";
import { conditionOf, type Filters } from "../../records/filters.js";
import type { RecordState } from "../../records/model.js";
import { latestRefs } from "../../records/newest.js";
import { listingOf } from "../../records/record.js";
import { latestFirst, Replacements } from "../../records/replacements.js";

export interface Chosen {
  record: RecordState;
  /** The id of a later memory that seems to make it outdated. */
  newer?: string | undefined;
}

const CURRENT: Filters = { kind: "memory", episodes: false, current: true };
const RULE_WORDS = "always never must avoid prefer convention rule policy required don't";
const RULE =
  /\b(?:always|never|must|avoid|prefers?|conventions?|policy|required)\b|(?:^|[.:;] )(?:rule|do not|don['’]t)\b/i;

/** So many of the newest are considered, and so many of the newest with each of a rule's words. */
const NEWEST = 60;
const RULES = 20;
/** The newest memory scores 1, and the twentieth a half. The rest is added, and the factors come last. */
const WORTH = { halfAt: 20, rule: 0.8, atHand: 0.4, sameSubject: 0.85, outdated: 0.1 };

function candidatesOf({ store }: RecallParts, logs: readonly number[], nowMs: number): Candidate[] {
  const scope = new Scope(store, logs, CURRENT, nowMs);
  const newest = logs.flatMap((log) => latestRefs(store, log, CURRENT, NEWEST, nowMs));
  const revised = logs.flatMap((log) => {
    const { sql, values } = conditionOf(log, CURRENT, nowMs);
    const query = `SELECT r.ref FROM records r INDEXED BY records_changed WHERE ${sql} AND r.changed_at <= ?
      ORDER BY r.changed_at DESC LIMIT ?`;
    return store
      .values<[number]>(query)
      .all(values, nowMs + LIMITS.clockLeadMs, NEWEST)
      .flat();
  });
  const lookup = new TermLookup(store, scope.partitions);
  const { words, fillers } = indexTermsOf(RULE_WORDS);
  const rules = [...words, ...fillers].flatMap((word) => lookup.newestPostings(word, RULES).map(refIn));
  const all = scope.candidates([...newest, ...revised, ...rules]);
  const isMisdated = ({ born }: Candidate): boolean => epochMsOf(born) > nowMs + LIMITS.misdatedMs;
  const replacements = new Replacements(store, nowMs);
  return [...new Map(all.map((candidate) => [candidate.ref, candidate])).values()]
    .filter((candidate) => !replacements.isReplaced(candidate))
    .sort((a, b) => Number(isMisdated(a)) - Number(isMisdated(b)) || latestFirst(a, b));
}

/**
 * The current memories that are not pinned, best first: rules, what touches the work `atHand`, and what is new, from
 * many subjects. Call it inside one `store.read`.
 */
export function chooseMemories(
  parts: RecallParts,
  logs: readonly number[],
  { project, atHand, count, nowMs }: { project: Workspace; atHand: string; count: number; nowMs: number },
): Chosen[] {
  if (logs.length === 0) return [];
  const topics = new Set(termsOf(atHand).words.filter((word) => !isEveryday(word)));
  const candidates = candidatesOf(parts, logs, nowMs)
    .map((candidate) => ({ candidate, record: parts.records.load(candidate.ref) as RecordState }))
    .filter(({ record }) => !isOfAnotherProject(record, project));
  const scored = candidates.map(({ candidate, record }, place) => {
    const { text = "", pinned = false } = listingOf(record) ?? {};
    const start = text.slice(0, LIMITS.promptChars);
    const isAtHand = new Set(termsOf(start).words.filter((word) => topics.has(word))).size > 1;
    const score =
      WORTH.halfAt / (WORTH.halfAt + place) + Number(RULE.test(start)) * WORTH.rule + Number(isAtHand) * WORTH.atHand;
    return { candidate, record, score, pinned, newer: undefined as string | undefined };
  });
  const byScore = (a: { score: number }, b: { score: number }): number => b.score - a.score;
  const best = new Map(
    scored
      .sort(byScore)
      .slice(0, 2 * count)
      .map((entry) => [entry.candidate.ref, entry]),
  );

  const review = new Review(parts, CURRENT, nowMs);
  for (const candidate of [...best.values()].map((entry) => entry.candidate).sort(latestFirst)) review.look(candidate);
  for (const { reason, refs } of review.groups) {
    const [kept, ...others] = refs.map((ref) => best.get(ref));
    for (const other of others.flatMap((entry) => entry ?? [])) {
      if (kept) kept.score = Math.max(kept.score, other.score);
      if (reason === "duplicate") best.delete(other.candidate.ref);
      else Object.assign(other, { score: other.score * WORTH.outdated, newer: kept?.record.id });
    }
  }
  const subjects = new Map<string, number>();
  const shown = [...best.values()].filter(({ pinned }) => !pinned).sort(byScore);
  for (const entry of shown) {
    const earlier = subjects.get(entry.candidate.subject) ?? 0;
    subjects.set(entry.candidate.subject, earlier + 1);
    entry.score *= WORTH.sameSubject ** earlier;
  }
  return shown.sort(byScore).slice(0, count);
}
