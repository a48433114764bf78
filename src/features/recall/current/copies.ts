import { latestFirst } from "../../../records/replacements.js";
import { MEMORY } from "../../memory/kinds.js";
import type { Candidate } from "../index/scope.js";
import { type Ranked, scale } from "../ranking/ranked.js";
import { termsOf } from "../words/terms.js";

export interface Said {
  text: string;
  subject: string;
}

/** Stop words and signs that change what a sentence claims. */
const POLAR =
  /\b(?:not|no|nor|cannot|on|off|up|down|before|after|above|below|over|under|all|some|only|or|more|most|until|if|he|she|was|were|will|might)\b|n['’]t\b|[<>?]|-(?=\d)/gi;
/** With one of these, or with two numbers, the order of the words matters: "from npm to pnpm". */
const DIRECTED = /\b(?:from|than|over|instead|before|after|then|not|replac\w+|depends?|calls?|blocks?)\b|\d\D+\d/i;

/** Equal for texts that differ only in letter case, punctuation, word endings, small words and harmless order. */
function claimOf(text: string): string {
  const { words, fillers } = termsOf(text);
  const ordered = DIRECTED.test(text) ? words : words.toSorted();
  const polar = (text.match(POLAR) ?? []).map((word) => word.toLowerCase().replace(/n['’]t|cannot/, "not"));
  return words.length === 0 ? fillers.join(" ") || text : `${ordered.join(" ")}|${polar.join(" ")}`;
}

/** "Likes tea" is another fact for each subject. "Staging needs the VPN" names its own, so its label may vary. */
function isAboutSame(a: Said, b: Said): boolean {
  const namesSubject = ({ subject }: Said): boolean => {
    const held = termsOf(a.text).words;
    return termsOf(subject).words.some((word) => held.includes(word));
  };
  return a.subject.toLowerCase() === b.subject.toLowerCase() || namesSubject(a) || namesSubject(b);
}

export function isCopy(a: Said, b: Said): boolean {
  return (a.text === b.text || claimOf(a.text) === claimOf(b.text)) && isAboutSame(a, b);
}

/**
 * Lets the latest copy of each fact stand for the others, at the best of their scores. `ranked` is best first, and
 * stays so. Only texts with the same words are read. `saidBy` is undefined for a record that must stand alone.
 */
export function withoutCopies(ranked: readonly Ranked[], saidBy: (candidate: Candidate) => Said | undefined): Ranked[] {
  const groups: Ranked[][] = [];
  const byWords = new Map<number, Ranked[][]>();
  for (const entry of ranked) {
    const { candidate } = entry;
    const { marks } = candidate.trace;
    let key = candidate.log;
    for (let place = 0; place < marks.length; place++) key += marks.charCodeAt(place) ** 2;
    const alike = byWords.get(key) ?? [];
    byWords.set(key, alike);
    const own = alike.length > 0 && candidate.kind === MEMORY && saidBy(candidate);
    const group = own ? alike.find(([first]) => isCopyOf(own, saidBy((first as Ranked).candidate))) : undefined;
    if (group) group.push(entry);
    else if (groups.push([entry]) && candidate.kind === MEMORY) alike.push(groups.at(-1) as Ranked[]);
  }
  return groups.map((group) => {
    const { score } = group[0] as Ranked;
    const [latest, ...others] = group.sort((a, b) => latestFirst(a.candidate, b.candidate)) as [Ranked, ...Ranked[]];
    if (others.length === 0) return latest;
    if (latest.score < score) scale(latest, "duplicate", score / latest.score);
    latest.copies = others.map(({ candidate }) => candidate);
    return latest;
  });
}

const isCopyOf = (own: Said, other: Said | undefined): boolean => other !== undefined && isCopy(own, other);
