// FTS5's `optimize`, in short steps. A removal only adds a marker, which names the term again, and FTS5 drops markers
// only in a merge whose output is the oldest segment. See the `merge` command in https://www.sqlite.org/fts5.html.
import type { Store } from "../../../store/store.js";

const PAGES_PER_STEP = 16;
/** FTS5's `usermerge`. It leaves a merge of fewer segments unfinished while a lower level has more. */
const FEWEST_SEGMENTS = 4;
const STRUCTURE_ROW = 10;
const COOKIE_BYTES = 4;
/** Terms of no workspace. The wide ones fill several pages. */
const NARROW = "_";
const WIDE = ["a", "b", "c"].map((letter) => `_${letter.repeat(3000)}`).join(" ");
const INSERT = "INSERT INTO text_index (rowid, terms) VALUES (0, ?)";
const DELETE = "INSERT INTO text_index (text_index, rowid, terms) VALUES ('delete', 0, ?)";

interface Level {
  segments: number;
  isMerging: boolean;
}

/** The levels that hold segments, from FTS5's structure record. */
function levelsOf(store: Store): Level[] {
  const [record] = store.values<[Buffer]>("SELECT block FROM text_index_data WHERE id = ?").get(STRUCTURE_ROW) ?? [];
  const numbers: number[] = [];
  let number = 0;
  for (const byte of record?.subarray(COOKIE_BYTES) ?? []) {
    number = number * 128 + (byte & 127);
    if (byte >= 128) continue;
    numbers.push(number);
    number = 0;
  }
  // Three counts come first. Each level then has two counts, and three numbers for each of its segments.
  const levels: Level[] = [];
  for (let at = 3; at < numbers.length; ) {
    const [merging = 0, segments = 0] = numbers.slice(at, at + 2);
    if (segments > 0) levels.push({ segments, isMerging: merging > 0 });
    at += 2 + 3 * segments;
  }
  return levels;
}

/** Negative pages begin a merge of all segments. Any number first writes what is in memory as a segment. */
function merge(store: Store, pages: number): void {
  store.sql("INSERT INTO text_index (text_index, rank) VALUES ('merge', ?)").run(BigInt(pages));
}

/** Adds enough segments of one page, which cancel each other. True if there are segments on other levels too. */
function pad(store: Store): boolean {
  for (let added = 0; added < FEWEST_SEGMENTS; added += 2) {
    store.sql(INSERT).run(NARROW);
    store.sql(DELETE).run(NARROW);
    merge(store, 0);
  }
  const levels = levelsOf(store);
  return levels.length > 1 && levels.reduce((sum, level) => sum + level.segments, 0) >= FEWEST_SEGMENTS;
}

/**
 * Segments that are all on one level are merged into the next, which may not be the oldest. FTS5 moves older segments
 * down beside a new one unless they are larger, so a small index needs a wide row to be spread over two levels.
 */
export function beginFullMerge(store: Store): void {
  const isSmall = !pad(store);
  if (isSmall) {
    store.sql(INSERT).run(WIDE);
    do merge(store, -1);
    while (!pad(store));
  }
  merge(store, -1);
  if (isSmall) store.sql(DELETE).run(WIDE);
}

/** False once the merge is over. Other writers may add segments meanwhile, and do some of the work. */
export function continueFullMerge(store: Store): boolean {
  merge(store, PAGES_PER_STEP);
  return levelsOf(store).some((level) => level.isMerging);
}
