import { KIND } from "../log/header.js";
import type { RecordKind } from "./content.js";
import type { Listing, RecordRow } from "./record.js";

/** The kinds that lists and recall return, by the names that users see. */
export const LISTED_KINDS = { memory: KIND.memory, document: KIND.document, decision: KIND.decision } as const;
export type ListedKind = keyof typeof LISTED_KINDS;

export function listedKindOf(kind: RecordKind): ListedKind | undefined {
  return (Object.keys(LISTED_KINDS) as ListedKind[]).find((name) => LISTED_KINDS[name] === kind);
}

export type ViewEntry = RecordRow & Listing;

/**
 * A further table derived from live memories, documents and decisions, such as the full-text index.
 * Each method is called inside a write transaction, which may yet roll back.
 */
export interface RecordView {
  add(entry: ViewEntry): void;
  /** Gets the very entry that was added. A changed record is removed, then added. */
  remove(entry: ViewEntry): void;
  /** Empties the view, before a rebuild. */
  clear(): void;
  /** After a purge: leaves no trace of removed entries in the view's rows. */
  scrub(): void;
}
