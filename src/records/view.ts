import type { Listing, RecordRow } from "./model.js";

export type ViewEntry = Pick<RecordRow, "log" | "ref"> & Pick<Listing, "text" | "subject" | "tags" | "isEpisode">;

export function viewEntryOf({ log, ref }: RecordRow, { text, subject, tags, isEpisode }: Listing): ViewEntry {
  return { log, ref, text, subject, tags, isEpisode };
}

/**
 * A further table derived from live memories, documents and decisions, such as the full-text index.
 * Each method is called inside a write transaction, which may yet roll back.
 */
export interface RecordView {
  /** Told of a new record as soon as it is folded, to work ahead. `add` then gets the same object, or never gets it. */
  expect?(entry: ViewEntry): void;
  add(entries: readonly ViewEntry[]): void;
  /** Gets the very entry that was added. A changed record is removed, then added, unless `extend` takes it. */
  remove(entry: ViewEntry): void;
  /** A cheaper way to follow a text that has only grown, or has not changed. False if it did nothing. */
  extend?(before: ViewEntry, after: ViewEntry): boolean;
  /** Empties the view, before a rebuild. */
  clear(): void;
  /** For a view that stays whole during a rebuild, which then calls this for each record just before it adds it. */
  reset?(record: Pick<RecordRow, "log" | "ref">): void;
  /** For a view whose rows keep traces of removed entries: drops them after a purge. A commit may follow each step. */
  scrub?(): Iterator<void>;
}

/** Both maps are by ref. A changed record is in both. */
export function updateView(
  view: RecordView,
  leaving: ReadonlyMap<number, ViewEntry>,
  entering: ReadonlyMap<number, ViewEntry>,
): void {
  const extended = new Set<number>();
  for (const [ref, before] of leaving) {
    const after = entering.get(ref);
    if (after && view.extend?.(before, after)) extended.add(ref);
    else view.remove(before);
  }
  const added = [...entering.values()].filter(({ ref }) => !extended.has(ref));
  if (added.length > 0) view.add(added);
}
