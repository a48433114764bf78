import { isoTime } from "../clock.js";
import { canonicalJson } from "../json.js";
import { epochMsOf } from "../log/hybrid-time.js";
import { definitionOf, type ListedKind, listedKindOf } from "./kinds.js";
import type { Listing, RecordState, Version } from "./model.js";
import { listingOf, textOf } from "./record.js";
import type { Replacements } from "./replacements.js";

/** Another head of a record: an edit that was made without seeing the one shown. */
export interface Conflict {
  version: string;
  /** Null for a document's delete, or where the body has not reached this node. */
  text: string | null;
  agent: string;
  session: string;
  at: string;
  /** Set where any of these is not as in the version shown. */
  fields?: ConflictFields | undefined;
}

export type ConflictFields = Pick<Memory, "subject" | "tags" | "pinned" | "expiresAt" | "meta">;

/** How lists and recall show a memory, and also a document or a decision. */
export interface Memory {
  id: string;
  version: string;
  kind: ListedKind;
  text: string;
  subject: string;
  /** Who first wrote it, and in which session. */
  agent: string;
  workspace: string;
  session: string;
  tags: string[];
  meta: Record<string, unknown>;
  at: string;
  /** When its text last changed: `at`, unless a revision has changed it since. */
  changedAt: string;
  pinned: boolean;
  expiresAt: string | null;
  updatedBy: string;
  updatedAt: string;
  conflicts: Conflict[];
  /** The ids of those that it replaces, and of the latest that replaces it. */
  replaces: string[];
  replacedBy: string | null;
  /** Set where it records one turn of a conversation. */
  episode?: true | undefined;
}

function fieldsOf({ subject, tags, pinned, expiresAt, meta }: Listing): ConflictFields {
  return {
    subject,
    tags: [...tags],
    pinned,
    expiresAt: expiresAt === null ? null : isoTime(expiresAt),
    meta: meta ?? {},
  };
}

function conflictOf(record: RecordState, shown: Listing, version: Version): Conflict {
  const { id, agent, session, time } = version;
  const own = version.content && listingOf({ ...record, shown: version });
  const differs = own && canonicalJson(fieldsOf(own)) !== canonicalJson(fieldsOf(shown));
  const conflict = { version: id, text: textOf(record.kind, version), agent, session, at: isoTime(epochMsOf(time)) };
  return differs ? { ...conflict, fields: fieldsOf(own) } : conflict;
}

function latestOf(record: RecordState): Version | undefined {
  return record.heads.find((head) => head === record.shown || head === record.appends.at(-1));
}

/** The version that a read of the record shows. Undefined once it is forgotten or deleted. */
export function shownVersionOf(record: RecordState): string | undefined {
  const latest = latestOf(record);
  return latest && (definitionOf(record.kind).version?.(record) ?? latest.id);
}

/** Undefined unless the record is live and of a kind that lists show. */
export function memoryOf(record: RecordState, replacements: Replacements): Memory | undefined {
  const listing = listingOf(record);
  const kind = listedKindOf(record.kind);
  const latest = latestOf(record);
  if (!listing || !kind || !latest) return undefined;
  const at = isoTime(listing.at);
  const memory: Memory = {
    id: record.id,
    version: shownVersionOf(record) ?? latest.id,
    kind,
    text: listing.text,
    subject: listing.subject,
    agent: record.agent,
    workspace: record.workspace,
    session: record.session,
    tags: [...listing.tags],
    meta: listing.meta ?? {},
    at,
    changedAt: listing.changedAt === null ? at : isoTime(listing.changedAt),
    pinned: listing.pinned,
    expiresAt: listing.expiresAt === null ? null : isoTime(listing.expiresAt),
    updatedBy: latest.agent,
    updatedAt: isoTime(epochMsOf(latest.time)),
    conflicts: record.conflicts.map((version) => conflictOf(record, listing, version)),
    replaces: [...listing.replaces],
    replacedBy: replacements.replacersOf(record.ref)[0]?.id ?? null,
  };
  if (listing.isEpisode) memory.episode = true;
  return memory;
}
