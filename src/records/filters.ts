import { KIND } from "../log/header.js";
import type { Agent } from "../names.js";
import { kindNamed, type ListedKind, listedKinds } from "./kinds.js";
import { IS_REPLACED_BY_LATER } from "./replacements.js";

export interface Filters {
  about?: string | undefined;
  by?: Agent | undefined;
  /** A record must have them all. */
  tags?: readonly string[] | undefined;
  /** It must have one of these subjects, and one tag from each of these lists. */
  oneOf?: { subjects: readonly string[] | undefined; tags: readonly (readonly string[])[] } | undefined;
  kind?: ListedKind | undefined;
  /** True for episodes alone, and false for none. */
  episodes?: boolean | undefined;
  /** The session in which a record was first written. */
  session?: string | undefined;
  /** Bounds on `at`, both inclusive. */
  since?: number | undefined;
  until?: number | undefined;
  pinned?: boolean | undefined;
  /** Leaves out what a later record replaces. */
  current?: boolean | undefined;
}

export interface Condition {
  /** On `records r`. Its text depends only on which filters are set, so it can be prepared once. */
  sql: string;
  values: (string | number)[];
}

const LISTED = "(SELECT value FROM json_each(?))";

/** What a read may return: live, listed, not expired, and within the filters. */
export function conditionOf(log: number, filters: Filters, nowMs: number): Condition {
  const clauses = ["r.log = ?", "r.live = 1", "(r.expires_at IS NULL OR r.expires_at > ?)"];
  const values: (string | number)[] = [log, nowMs];
  const add = (clause: string, value: string | number | undefined): void => {
    if (value === undefined) return;
    clauses.push(clause);
    values.push(value);
  };
  const kind = filters.kind && kindNamed(filters.kind);
  if (kind === undefined) clauses.push(`+r.kind IN (${listedKinds().map(({ number }) => number)})`);
  else if (kind === KIND.memory) clauses.push(`+r.kind = ${kind}`);
  // The second term lets SQLite use the partial index that leaves memories out.
  else clauses.push(`r.kind = ${kind} AND r.kind <> ${KIND.memory}`);
  if (filters.episodes !== undefined) clauses.push(filters.episodes ? "r.episode = 1" : "r.episode IS NULL");
  if (filters.pinned) clauses.push("r.pinned = 1");
  if (filters.current) add(`NOT ${IS_REPLACED_BY_LATER}`, nowMs);
  add("r.subject = ?", filters.about);
  add("r.session = ?", filters.session);
  add("r.agent = ?", filters.by);
  add("r.at >= ?", filters.since);
  add("r.at <= ?", filters.until);
  for (const tag of filters.tags ?? []) {
    add("EXISTS (SELECT 1 FROM tags t WHERE t.log = r.log AND t.tag = ? AND t.ref = r.ref)", tag);
  }
  const { subjects, tags = [] } = filters.oneOf ?? {};
  add(`r.subject IN ${LISTED}`, subjects && JSON.stringify(subjects));
  for (const any of tags) {
    add(
      `EXISTS (SELECT 1 FROM tags t WHERE t.log = r.log AND t.tag IN ${LISTED} AND t.ref = r.ref)`,
      JSON.stringify(any),
    );
  }
  return { sql: clauses.join(" AND "), values };
}
