// What the text index holds of a record. It follows from the entry alone, so any thread can work it out.
import type { ViewEntry } from "../../../records/view.js";
import { indexTermsOf, type Terms } from "../words/terms.js";
import { traceOf } from "../words/trace.js";
import { partitionOf } from "./partition.js";
import { postingOf } from "./posting.js";
import { type IndexRow, prefixOf } from "./term-lookup.js";

/** A record's trace and its rows. An array crosses between threads sooner than an object does. */
export type Split = [length: number, marks: string, asked: string | null, rows: IndexRow[]];

/** The words that a text has more than once, and how often. */
function repeatsIn(words: readonly string[]): Map<string, number> {
  const seen = new Set<string>();
  const repeats = new Map<string, number>();
  for (const word of words) if (seen.size === seen.add(word).size) repeats.set(word, (repeats.get(word) ?? 1) + 1);
  return repeats;
}

export function labelsOf({ subject, tags }: ViewEntry, version?: number): string[] {
  const { words, forms, fillers } = indexTermsOf(tags.length > 0 ? `${subject} ${tags.join(" ")}` : subject, version);
  return words.concat(forms, fillers);
}

/** The entry's rows of the full-text table: one for each count that its terms have. FTS5 ignores a repeat in a row. */
export function rowsOf(entry: ViewEntry, { words, forms, fillers }: Terms, version?: number): IndexRow[] {
  const all = words.concat(forms, fillers, labelsOf(entry, version));
  const repeats = repeatsIn(words);
  const once = repeats.size > 0 ? all.filter((term) => !repeats.has(term)) : all;

  const prefix = ` ${prefixOf(partitionOf(entry.log, entry.isEpisode))}`;
  const rows: IndexRow[] = [];
  if (once.length > 0) rows.push([postingOf(entry.ref, words.length, 1), `${prefix}${once.join(prefix)} `]);
  for (const [term, count] of repeats) {
    const posting = postingOf(entry.ref, words.length, count);
    const row = rows.find((other) => other[0] === posting);
    if (row) row[1] = prefix + term + row[1];
    else rows.push([posting, `${prefix}${term} `]);
  }
  return rows;
}

export function splitOf(entry: ViewEntry): Split {
  const terms = indexTermsOf(entry.text);
  const { length, marks, asked } = traceOf(entry.text, terms.words);
  return [length, marks, asked, rowsOf(entry, terms)];
}
