import type { Random } from "../clock.js";
import type { Draft } from "../log/compose.js";
import { ACTION } from "../log/header.js";
import type { Author } from "../names.js";
import { definitionOf } from "./kinds.js";
import type { Version } from "./model.js";
import type { WorkspaceRecords } from "./workspace-records.js";

/** What a write is planned with, under the write lock. */
export interface Writing extends WorkspaceRecords {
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
  return action === ACTION.put && parents.length > 0 && definitionOf(kind).isAmendable === true;
}
