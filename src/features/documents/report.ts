import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { isoTime } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import { ACTION } from "../../log/header.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import { shortId } from "../../names.js";
import { listingOf } from "../../records/record.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { unifiedDiff } from "./diff.js";
import { type DocumentRecord, type DocumentVersion, isOpen, liveRows, ownerOf } from "./document.js";
import { DOCUMENT, documentVersion } from "./kinds.js";
import { savedDocumentShape } from "./saved.js";

/** A version that was written without seeing the one shown. */
function conflictSchema() {
  return z.object({
    version: z.string(),
    /** Null for a delete, or where the body has not reached this node. */
    text: z.string().nullable(),
    deleted: z.boolean(),
    owner: z.string().optional().describe("Whose it is on this side. Not for a delete"),
    open: z.boolean().optional(),
    agent: z.string(),
    session: z.string(),
    at: z.string(),
    /** From the version shown to this one. Appends belong to both, so they are left out. */
    diff: z.string().nullable(),
  });
}

export function documentSchema() {
  return z.object({
    ...savedDocumentShape(),
    text: z.string(),
    owner: z.string(),
    open: z.boolean(),
    updatedBy: z.string(),
    updatedAt: z.string(),
    conflicts: z.array(conflictSchema()),
    shownOwner: z.string().optional().describe("Set in a conflict if the side shown names another owner than `owner`"),
  });
}

export type DocumentConflict = Infer<typeof conflictSchema>;
export type Document = Infer<typeof documentSchema>;

export interface DocumentQuery {
  prefix?: string | undefined;
  owner?: string | undefined;
  since?: number | undefined;
  /** The last path of the page before. */
  after?: string | undefined;
  limit: number;
}

function conflictOf(shown: DocumentVersion | undefined, other: DocumentVersion): DocumentConflict {
  const deleted = other.action === ACTION.forget;
  const text = other.content?.text ?? null;
  const label = ({ id, agent }: DocumentVersion): string => `${shortId(id)} by ${agent}`;
  const diff =
    shown?.content && (deleted || text !== null)
      ? unifiedDiff(
          { label: `${label(shown)} (shown)`, text: shown.content.text },
          { label: deleted ? `${label(other)} (deleted)` : label(other), text: text ?? "" },
        )
      : null;
  const { id, agent, session, time } = other;
  const holding = other.content && { owner: other.owner || agent, open: other.content.open === true };
  return { version: id, text, deleted, ...holding, agent, session, at: isoTime(epochMsOf(time)), diff };
}

/** Undefined if the document is deleted, or its text is unavailable. */
export function reportDocument(reader: WorkspaceRecords, record: DocumentRecord): Document | undefined {
  const listing = listingOf(record);
  const latest = record.heads.find((head) => head === record.shown || head === record.appends.at(-1));
  if (!listing || !latest) return undefined;
  const owner = ownerOf(reader, record);
  return {
    id: record.id,
    path: listing.subject,
    text: listing.text,
    version: documentVersion(record),
    owner,
    ...(record.shown?.owner && record.shown.owner !== owner && { shownOwner: record.shown.owner }),
    open: isOpen(record),
    updatedBy: latest.agent,
    updatedAt: isoTime(listing.at),
    conflicts: record.conflicts.map((other) => conflictOf(record.shown, other)),
  };
}

/** By path. A page also ends once it holds enough text. */
export function listDocuments(
  reader: WorkspaceRecords,
  query: DocumentQuery,
): { documents: Document[]; next: string | null } {
  const { prefix = "", owner, since = -Infinity, limit } = query;
  const after = Buffer.from(query.after ?? "");
  const documents: Document[] = [];
  let chars = 0;
  for (const { ref, subject, at } of liveRows(reader, DOCUMENT)) {
    // SQLite orders text by its UTF-8 bytes.
    if (!subject.startsWith(prefix) || at < since || Buffer.from(subject).compare(after) <= 0) continue;
    const document = reportDocument(reader, reader.records.load(ref) as DocumentRecord);
    if (!document || (owner !== undefined && document.owner !== owner)) continue;
    if (documents.length === limit || chars >= LIMITS.documentPageChars) {
      return { documents, next: documents.at(-1)?.path ?? null };
    }
    documents.push(document);
    chars += document.text.length;
  }
  return { documents, next: null };
}
