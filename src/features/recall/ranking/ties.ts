import type { Candidate } from "../index/scope.js";

/**
 * Takes a list that is sorted by score. Equal matches from one session swap places so that the latest leads: what a
 * session said last is likelier to hold still. Everything else stays where it is.
 */
export function latestFirstInTies<Entry>(
  sorted: readonly Entry[],
  scoreOf: (entry: Entry) => number,
  candidateOf: (entry: Entry) => Candidate,
): Entry[] {
  const scores = sorted.map(scoreOf);
  const ties = new Map<string, Entry[]>();
  const tieAt = sorted.map((entry, place) => {
    if (scores[place] !== scores[place - 1] && scores[place] !== scores[place + 1]) return undefined;
    const { log, session } = candidateOf(entry);
    const key = `${scores[place]} ${log} ${session}`;
    const tie = ties.get(key) ?? [];
    ties.set(key, tie);
    tie.push(entry);
    return tie;
  });
  for (const tie of ties.values()) tie.sort((a, b) => candidateOf(b).changedAt - candidateOf(a).changedAt);
  return sorted.map((entry, place) => tieAt[place]?.shift() ?? entry);
}
