import { isoTime } from "../../clock.js";
import { DECISION } from "../../features/decisions/kinds.js";
import { type DocumentRecord, findDocument, ownerOf } from "../../features/documents/document.js";
import { DOCUMENT, documentText, PROPOSAL } from "../../features/documents/kinds.js";
import { isStale, type ProposalRecord } from "../../features/documents/proposals.js";
import { MEMORY } from "../../features/memory/kinds.js";
import { governanceOf } from "../../features/workspaces/governance.js";
import { SETTINGS } from "../../features/workspaces/kinds.js";
import { ACTION } from "../../log/header.js";
import type { Content, RecordKind, RecordState, Version } from "../../records/model.js";
import { listingOf } from "../../records/record.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { type Fields, present } from "./formats/entry.js";

// How a record stands in an export. Permanent: docs/import.md describes it, and every later release imports it.

const KIND_NAMES: Record<RecordKind, string> = {
  [MEMORY]: "memory",
  [DOCUMENT]: "document",
  [DECISION]: "decision",
  [PROPOSAL]: "proposal",
  [SETTINGS]: "workspace",
};

function contentFields(kind: RecordKind, content: Content, owner: string): Fields {
  switch (kind) {
    case MEMORY: {
      const { text, subject, tags = [], meta = {}, at, pin, expiresAt } = content as Content<typeof MEMORY>;
      const expiry = expiresAt === undefined ? {} : { expiresAt: isoTime(expiresAt) };
      return { text, subject, at: isoTime(at), tags, meta, ...(pin && { pinned: true }), ...expiry };
    }
    case DOCUMENT: {
      const { path, text, open } = content as Content<typeof DOCUMENT>;
      return { path, text, ...(owner && { owner }), ...(open && { open }) };
    }
    case DECISION:
      return { ...content, at: isoTime((content as Content<typeof DECISION>).at) };
    case PROPOSAL: {
      const { path, text, reason } = content as Content<typeof PROPOSAL>;
      return { path, text, ...(reason && { reason }) };
    }
    default:
      return {};
  }
}

/** What reads work out from more than the version shown. */
function derivedFields(reader: WorkspaceRecords, record: RecordState): Fields {
  if (record.kind === SETTINGS) return present({ ...governanceOf(reader) });
  if (record.kind === DOCUMENT) {
    return { text: documentText(record as DocumentRecord), owner: ownerOf(reader, record as DocumentRecord) };
  }
  if (record.kind !== PROPOSAL) return {};
  const { path = "", base } = (record as ProposalRecord).shown?.content ?? {};
  return isStale(findDocument(reader, path), base) ? { stale: true } : {};
}

function rivalFields(kind: RecordKind, { action, content, owner, agent, session }: Version): Fields[] {
  if (action === ACTION.forget) return [{ deleted: true, agent, session }];
  return content ? [{ ...contentFields(kind, content, owner), agent, session }] : [];
}

/** What reads show of a live record, and the other heads of its conflict. Its history stays behind. */
export function exportedRecord(reader: WorkspaceRecords, record: RecordState): Fields | undefined {
  const { kind, id, agent, session, workspace, shown } = record;
  const main = shown ?? record.appends.find((append) => append.content);
  if (!main?.content || !listingOf(record)) return undefined;
  const isEditable = kind === MEMORY || kind === DOCUMENT;
  const updatedBy = isEditable ? (record.appends.at(-1) ?? main).agent : agent;
  const rivals = isEditable ? record.conflicts.flatMap((version) => rivalFields(kind, version)) : [];
  return {
    kind: KIND_NAMES[kind],
    // The id of a document or of settings follows from the workspace and the path.
    ...(kind !== DOCUMENT && kind !== SETTINGS && { id }),
    ...contentFields(kind, main.content, main.owner),
    ...derivedFields(reader, record),
    agent,
    session,
    workspace,
    ...(updatedBy !== agent && { updatedBy }),
    ...(rivals.length > 0 && { rivals }),
  };
}
