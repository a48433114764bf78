import { latestFirst } from "../../../records/replacements.js";
import { MEMORY } from "../../memory/kinds.js";
import type { Candidate } from "../index/scope.js";
import { type Ranked, scale } from "../ranking/ranked.js";
import { stemOf } from "../words/english.js";
import { termsOf } from "../words/terms.js";
import { leansOnSubject } from "./note.js";

export interface Said {
  text: string;
  subject: string;
}

const ARTICLE = /^(?:a|an|the)$/;

/**
 * Equal for texts that differ only in articles, the case and endings of plain words, and the marks that end a clause.
 * Any other word or sign may turn the claim round, and so may their order.
 */
function claimOf(text: string): string {
  const pieces = text
    .trim()
    .split(/\s+/)
    .map((piece) => piece.replace(/(?<=.)[.,;!]$/, ""));
  return pieces
    .map((piece) => (/^\p{L}+$/u.test(piece) && piece !== "A" ? piece.toLowerCase() : piece))
    .filter((piece) => !ARTICLE.test(piece))
    .map(stemOf)
    .join(" ");
}

/** "Likes tea" is another fact for each subject. "Staging needs the VPN" opens with its own, so its label may vary. */
function isAboutSame(a: Said, b: Said): boolean {
  if (a.subject.toLowerCase() === b.subject.toLowerCase()) return true;
  const opening = termsOf(a.text).words.slice(0, 2);
  return !leansOnSubject(a.text) && termsOf(`${a.subject} ${b.subject}`).words.some((word) => opening.includes(word));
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
