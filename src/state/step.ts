import type { Random } from "../clock.js";
import type { Draft } from "../log/compose.js";
import { ACTION, KIND } from "../log/header.js";
import type { Author, Workspace } from "../names.js";
import type { Version } from "../records/record.js";
import type { Records } from "../records/records.js";
import type { Store } from "../store/store.js";

/** One workspace's records. Use it inside one transaction. */
export interface Shelf {
  store: Store;
  records: Records;
  workspace: Workspace;
}

/** What a write is planned with, under the write lock. */
export interface Writing extends Shelf {
  author: Author;
  nowMs: number;
  random: Random;
  /** A key tells a retry from a new call. Without one, only the content can. */
  key: string | undefined;
}

/** A change to make, or the version that has made it already: the same call again finds its own result. */
export type Step = Draft | Version;

export function isDraft(step: Step): step is Draft {
  return "record" in step;
}

/** True of the version with which a repeat adds to a memory or a proposal. It is still no new call. */
export function isAmendment({ kind, action, parents }: Draft): boolean {
  return action === ACTION.put && parents.length > 0 && (kind === KIND.memory || kind === KIND.proposal);
}
