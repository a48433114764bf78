import type { Filters } from "../records/filters.js";
import type { Store } from "../store/store.js";

const NEXT = {
  subject: "SELECT subject FROM records WHERE log = ? AND live = 1 AND subject >= ? ORDER BY subject LIMIT 1",
  tag: "SELECT tag FROM tags WHERE log = ? AND tag >= ? ORDER BY tag LIMIT 1",
};
const MOST_SPELLINGS = 8;

/** The stored names that equal `typed` but for letter case. It asks the index letter by letter, and scans nothing. */
function spellingsOf(store: Store, log: number, field: keyof typeof NEXT, typed: string): string[] {
  const firstFrom = (start: string): string | undefined => store.values<[string]>(NEXT[field]).get(log, start)?.[0];
  let starts = [""];
  for (const letter of typed) {
    const cases = [...new Set([letter, letter.toLowerCase(), letter.toUpperCase()])];
    starts = starts
      .flatMap((start) => cases.map((next) => start + next))
      .filter((start) => firstFrom(start)?.startsWith(start))
      .slice(0, MOST_SPELLINGS);
  }
  return starts.filter((name) => firstFrom(name) === name);
}

/** For a person's search: the same filters, with the subject and the tags in every letter case that is stored. */
export function inAnyCase(store: Store, logs: readonly number[], { about, tags, ...others }: Filters): Filters {
  const stored = (field: keyof typeof NEXT, typed: string): string[] =>
    logs.flatMap((log) => spellingsOf(store, log, field, typed));
  const subjects = about === undefined ? undefined : stored("subject", about);
  const spellings = tags?.map((tag) => stored("tag", tag)) ?? [];
  // Only an exact filter lets an index give the order.
  if ([subjects ?? [""], ...spellings].every((names) => names.length === 1))
    return { ...others, about: subjects?.[0], tags: tags && spellings.flat() };
  return { ...others, oneOf: { subjects, tags: spellings } };
}

/**
 * For a read that found nothing: names what a filter missed by letter case alone. The filter itself stays exact,
 * since programs keep their users apart by subject.
 */
export function letterCaseNotice(store: Store, logs: readonly number[], { about, tags = [] }: Filters): string {
  const given = [
    ...(about === undefined ? [] : [["subject", about] as const]),
    ...tags.map((tag) => ["tag", tag] as const),
  ];
  return given
    .flatMap(([field, typed]) => {
      const stored = new Set(logs.flatMap((log) => spellingsOf(store, log, field, typed)));
      if (stored.size === 0 || stored.has(typed)) return [];
      return `No record has the ${field} "${typed}". Did you mean "${[...stored].join('" or "')}"?`;
    })
    .join(" ");
}
