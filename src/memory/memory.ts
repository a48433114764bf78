import { isoTime } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { KIND } from "../log/header.js";
import { epochMsOf } from "../log/hybrid-time.js";
import { shortId, type Workspace } from "../names.js";
import type { MemoryContent } from "../records/content.js";
import { documentVersion, listingOf, type RecordState, type Version } from "../records/record.js";
import type { Records } from "../records/records.js";
import { type ListedKind, listedKindOf } from "../records/view.js";

export type MemoryRecord = RecordState<typeof KIND.memory>;

/** Another head of a record: an edit that was made without seeing the one shown. */
export interface Conflict {
  version: string;
  /** Null for a document's delete, or where the body has not reached this node. */
  text: string | null;
  agent: string;
  session: string;
  at: string;
}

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
  pinned: boolean;
  expiresAt: string | null;
  updatedBy: string;
  updatedAt: string;
  conflicts: Conflict[];
}

export function textOf({ content }: Version): string | null {
  if (!content) return null;
  return "text" in content ? content.text : "decision" in content ? content.decision : null;
}

function conflictOf(version: Version): Conflict {
  const { id, agent, session, time } = version;
  return { version: id, text: textOf(version), agent, session, at: isoTime(epochMsOf(time)) };
}

/** Undefined unless the record is live and of a kind that lists show. */
export function memoryOf(record: RecordState): Memory | undefined {
  const listing = listingOf(record);
  const kind = listedKindOf(record.kind);
  const latest = record.heads.find((head) => head === record.shown || head === record.appends.at(-1));
  if (!listing || !kind || !latest) return undefined;
  return {
    id: record.id,
    version: kind === "document" ? documentVersion(record) : latest.id,
    kind,
    text: listing.text,
    subject: listing.subject,
    agent: record.agent,
    workspace: record.workspace,
    session: record.session,
    tags: [...listing.tags],
    meta: (kind === "memory" && (latest.content as MemoryContent).meta) || {},
    at: isoTime(listing.at),
    pinned: listing.pinned,
    expiresAt: listing.expiresAt === null ? null : isoTime(listing.expiresAt),
    updatedBy: latest.agent,
    updatedAt: isoTime(epochMsOf(latest.time)),
    conflicts: record.conflicts.map(conflictOf),
  };
}

export function isExpired({ expiresAt }: Pick<MemoryContent, "expiresAt">, nowMs: number): boolean {
  return expiresAt !== undefined && expiresAt <= nowMs;
}

/** Where a caller looks for a record. With `about`, records of other subjects do not exist. */
export interface Lookup {
  workspace: Workspace;
  id: string;
  about?: string | undefined;
}

function isAbout(records: Records, record: RecordState, subject: string): boolean {
  if (record.kind !== KIND.memory) return false;
  const content = record.shown?.content ?? records.history(record).find((version) => version.content)?.content;
  return (content as MemoryContent | undefined)?.subject === subject;
}

export function findRecord(records: Records, { workspace, id, about }: Lookup): RecordState | undefined {
  return records.findByPrefix(
    workspace,
    id,
    about === undefined ? undefined : (record) => isAbout(records, record, about),
  );
}

export function noSuchRecord({ workspace, id }: Lookup): FleetmemError {
  return new FleetmemError("not_found", `The workspace "${workspace}" has no record with the id "${id}".`, {
    text: "Find the id with `fleetmem recall` or `fleetmem list`, or run `fleetmem sync` if it was written elsewhere.",
    tool: "Call recall with a query to find the id.",
  });
}

/** The memory that an id or a prefix names, live or not. */
export function requireMemory(records: Records, lookup: Lookup): MemoryRecord {
  const record = findRecord(records, lookup);
  if (!record) throw noSuchRecord(lookup);
  if (record.kind === KIND.memory) return record as MemoryRecord;
  throw new FleetmemError("invalid_input", `${shortId(record.id)} is shared state or a decision, not a memory.`, {
    text: "Change a document with `fleetmem state`, and replace a decision with `fleetmem decide --supersedes`.",
    tool: "Change a document with state_write, and replace a decision by calling decide with supersedes.",
  });
}

/** Why a record that exists cannot be read. */
export function notReadable(record: RecordState, expired = false): FleetmemError {
  const id = shortId(record.id);
  const because = (cause: string, text: string, tool: string): FleetmemError =>
    new FleetmemError("not_found", `The record ${id} ${cause}.`, { text, tool });
  const anew = "If it is true again, call remember.";
  if (record.shown?.expiredAt != null)
    return because("has expired, and its text was collected", "Write it again with `fleetmem remember`.", anew);
  if (expired) return because("has expired", `Renew it with \`fleetmem revise ${id} TEXT --expires DURATION\`.`, anew);
  if (record.shown)
    return because("is unavailable: its text has not reached this node", "Run `fleetmem sync`.", "Try again later.");
  if (record.purges.length > 0 && record.heads.length <= 1)
    return because("was purged", "Nothing of it is kept.", anew);
  if (record.forgotten) return because("was forgotten", `\`fleetmem restore ${id}\` makes a new memory of it.`, anew);
  return because(
    "was deleted",
    `\`fleetmem history ${id}\` shows what it held.`,
    "Call state_read to list the documents.",
  );
}
