import type { Uses } from "../../call/parts.js";
import type { Workspace } from "../../names.js";
import type { Filters } from "../../records/filters.js";
import { rounded } from "./ranking/explanation.js";
import { matchOf } from "./ranking/match.js";
import { FIT } from "./ranking/weights.js";
import type { Answer, Found } from "./search.js";

export interface Source {
  logs: number[];
  filters: Filters;
}

/** Episodes take no more places than this, unless there is nothing else. */
const MOST_EPISODES = 3;
/** As a rule so many deliberate results come first. */
const LEADING = 5;

/** Where the episodes of the first workspace are. A personal workspace has those of every project, each under its name. */
export function episodeSources(
  { membership, records, store }: Uses<"membership" | "records" | "store">,
  [own, ...others]: readonly Workspace[],
  given: Filters,
): Source[] {
  if (own === undefined || given.episodes === false) return [];
  const hasEpisodes = (log: number): boolean =>
    store.sql("SELECT 1 FROM records INDEXED BY records_episodes WHERE log = ? AND episode = 1").get(log) !== undefined;
  const filters: Filters = { ...given, kind: "memory", episodes: true };
  const personal = others.filter((workspace) => membership.isPersonal(workspace));
  const plain = [own, ...others.filter((workspace) => !personal.includes(workspace))];
  return [
    { logs: records.logsOf(plain), filters },
    { logs: (given.about ?? own) === own ? records.logsOf(personal) : [], filters: { ...filters, about: own } },
  ]
    .map((source) => ({ ...source, logs: source.logs.filter(hasEpisodes) }))
    .filter(({ logs }) => logs.length > 0);
}

/**
 * Episodes are searched apart, and join the results without changing their order. Talk repeats a project's words
 * endlessly, so a few episodes nearly always match: they lead only where nothing deliberate comes close.
 */
export function withEpisodes(deliberate: Answer, searches: readonly Answer[], limit: number): Answer {
  const all = searches.toSorted((a, b) => b.fit - a.fit);
  const fit = all[0]?.fit ?? 0;
  const episodes = all.flatMap(({ found }) => found);
  if (deliberate.found.length === 0) return { found: descending(episodes.slice(0, limit)), fit };
  if (matchOf(fit) === "none") return deliberate;
  const leads = matchOf(deliberate.fit) !== "strong" && fit - deliberate.fit >= FIT.episodeLead;
  const found = [...episodes.slice(0, leads ? 1 : 0), ...deliberate.found];
  found.splice(LEADING, 0, ...episodes.slice(leads ? 1 : 0, MOST_EPISODES));
  const kept = found.slice(0, limit);
  const isShown = kept.some((entry) => episodes.includes(entry));
  return { found: descending(kept, episodes), fit: isShown ? Math.max(fit, deliberate.fit) : deliberate.fit };
}

/** Scores of separate searches do not compare, so an episode takes that of the deliberate result beside it. */
function descending(found: readonly Found[], episodes?: readonly Found[]): Found[] {
  let ceiling = found.find((entry) => !episodes?.includes(entry))?.score ?? 0;
  return found.map((entry) => {
    if (!episodes?.includes(entry)) ceiling = Math.min(ceiling, entry.score);
    return { ...entry, score: rounded(ceiling) };
  });
}
