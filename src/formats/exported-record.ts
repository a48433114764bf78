import { isoTime } from "../clock.js";
import { ACTION, KIND } from "../log/header.js";
import type { Content, RecordKind } from "../records/content.js";
import { documentText, listingOf, type RecordState, type Version } from "../records/record.js";
import { type DocumentRecord, findDocument, ownerOf } from "../state/document.js";
import { governanceOf } from "../state/governance.js";
import { isStale, type ProposalRecord } from "../state/proposals.js";
import type { Shelf } from "../state/step.js";
import { type Fields, present } from "./entry.js";

// How a record stands in an export. Permanent: docs/import.md describes it, and every later release imports it.

const KIND_NAMES: Record<RecordKind, string> = {
  [KIND.memory]: "memory",
  [KIND.document]: "document",
  [KIND.decision]: "decision",
  [KIND.proposal]: "proposal",
  [KIND.settings]: "workspace",
};

function contentFields(kind: RecordKind, content: Content, owner: string): Fields {
  switch (kind) {
    case KIND.memory: {
      const { text, subject, tags = [], meta = {}, at, pin, expiresAt } = content as Content<typeof KIND.memory>;
      const expiry = expiresAt === undefined ? {} : { expiresAt: isoTime(expiresAt) };
      return { text, subject, at: isoTime(at), tags, meta, ...(pin && { pinned: true }), ...expiry };
    }
    case KIND.document: {
      const { path, text, open } = content as Content<typeof KIND.document>;
      return { path, text, ...(owner && { owner }), ...(open && { open }) };
    }
    case KIND.decision:
      return { ...content, at: isoTime((content as Content<typeof KIND.decision>).at) };
    case KIND.proposal: {
      const { path, text, reason } = content as Content<typeof KIND.proposal>;
      return { path, text, ...(reason && { reason }) };
    }
    default:
      return {};
  }
}

/** What reads work out from more than the version shown. */
function derivedFields(shelf: Shelf, record: RecordState): Fields {
  if (record.kind === KIND.settings) return present({ ...governanceOf(shelf) });
  if (record.kind === KIND.document) {
    return { text: documentText(record as DocumentRecord), owner: ownerOf(shelf, record as DocumentRecord) };
  }
  if (record.kind !== KIND.proposal) return {};
  const { path = "", base } = (record as ProposalRecord).shown?.content ?? {};
  return isStale(findDocument(shelf, path), base) ? { stale: true } : {};
}

function rivalFields(kind: RecordKind, { action, content, owner, agent, session }: Version): Fields[] {
  if (action === ACTION.forget) return [{ deleted: true, agent, session }];
  return content ? [{ ...contentFields(kind, content, owner), agent, session }] : [];
}

/** What reads show of a live record, and the other heads of its conflict. Its history stays behind. */
export function exportedRecord(shelf: Shelf, record: RecordState): Fields | undefined {
  const { kind, id, agent, session, workspace, shown } = record;
  const main = shown ?? record.appends.find((append) => append.content);
  if (!main?.content || !listingOf(record)) return undefined;
  const isEditable = kind === KIND.memory || kind === KIND.document;
  const updatedBy = isEditable ? (record.appends.at(-1) ?? main).agent : agent;
  const rivals = isEditable ? record.conflicts.flatMap((version) => rivalFields(kind, version)) : [];
  return {
    kind: KIND_NAMES[kind],
    // The id of a document or of settings follows from the workspace and the path.
    ...(kind !== KIND.document && kind !== KIND.settings && { id }),
    ...contentFields(kind, main.content, main.owner),
    ...derivedFields(shelf, record),
    agent,
    session,
    workspace,
    ...(updatedBy !== agent && { updatedBy }),
    ...(rivals.length > 0 && { rivals }),
  };
}
