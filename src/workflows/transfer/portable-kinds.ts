import { isoTime } from "../../clock.js";
import { requireDecider } from "../../features/decisions/decisions.js";
import { DECISION } from "../../features/decisions/kinds.js";
import { findDocument, ownerOf } from "../../features/documents/document.js";
import { planCreation, type TakenPaths } from "../../features/documents/edits.js";
import { DOCUMENT, documentText, documentVersion, PROPOSAL } from "../../features/documents/kinds.js";
import { isStale } from "../../features/documents/proposals.js";
import { MEMORY, replacedIds } from "../../features/memory/kinds.js";
import { MESSAGE, messageOf } from "../../features/messages/kinds.js";
import { refuseCircle } from "../../features/tasks/dependencies.js";
import { isClosed, stepsOf, TASK } from "../../features/tasks/kinds.js";
import { governanceOf } from "../../features/workspaces/governance.js";
import { SETTINGS } from "../../features/workspaces/kinds.js";
import type { RecordId } from "../../names.js";
import type { Content, RecordKind, RecordState, Version } from "../../records/model.js";
import type { Writing } from "../../records/step.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { type Fields, present } from "./formats/entry.js";
import {
  type AuthorOf,
  parseDecision,
  parseDocument,
  parseProposal,
  parseSettings,
  type Recreation,
} from "./incoming-state.js";
import { messageFieldsOf, parseMessage, parseTask, taskFieldsOf } from "./portable-mail.js";

// The kinds that an export holds and an import takes back. A kind that is not here stays out of both.
// Permanent: docs/import.md describes these fields, and every later release imports them.

/** One transaction of an import. */
export interface Importing extends Writing {
  /** Whoever owns the home restores decisions as they were made, also by agents that no longer decide. */
  ownsHome: boolean;
  taken: TakenPaths;
}

export interface PortableKind<K extends RecordKind = RecordKind> {
  number: K;
  /** Its `kind` in an export. */
  name: string;
  /** Its id follows from its workspace and its content, and is left out. */
  hasDerivedId?: boolean;
  /** An export names its last editor, and holds the other sides of a conflict. */
  isEditable?: boolean;
  /** What one version says. */
  fields?(content: Content<K>, owner: string): Fields;
  /** What reads work out from more than the version shown. */
  derivedFields?(reader: WorkspaceRecords, record: RecordState<K>): Fields;
  /** Checks an exported record. Memories have none, since they also come from other programs' files. */
  parse?(given: Fields, authorOf: AuthorOf): Recreation;
  /** Whether the record has ever said this, where comparing each version's content would not tell. */
  hasSaid?(record: RecordState<K>, history: Version<K>[], content: Content<K>): boolean;
  /** Throws if the record may not be made here. */
  check?(importing: Importing, content: Content<K>, id: RecordId): void;
  /** The content to write, where it differs from what was exported. */
  rebase?(importing: Importing, content: Content<K>, record: Recreation): Content<K>;
}

const memory: PortableKind<typeof MEMORY> = {
  number: MEMORY,
  name: "memory",
  isEditable: true,
  fields({ text, subject, tags = [], meta = {}, at, pin, expiresAt, changedAt, episode }) {
    const expiry = expiresAt === undefined ? {} : { expiresAt: isoTime(expiresAt) };
    const changed = changedAt === undefined ? {} : { changedAt: isoTime(changedAt) };
    return {
      text,
      subject,
      at: isoTime(at),
      tags,
      meta,
      ...(pin && { pinned: true }),
      ...expiry,
      ...changed,
      ...(episode && { episode }),
    };
  },
  derivedFields: (_, record) => (replacedIds(record).length > 0 ? { replaces: replacedIds(record) } : {}),
};

const document: PortableKind<typeof DOCUMENT> = {
  number: DOCUMENT,
  name: "document",
  hasDerivedId: true,
  isEditable: true,
  fields: ({ path, text, open }, owner) => ({ path, text, ...(owner && { owner }), ...(open && { open }) }),
  derivedFields: (reader, record) => ({ text: documentText(record), owner: ownerOf(reader, record) }),
  parse: parseDocument,
  hasSaid(record, history, { text }) {
    const whole = documentText(record);
    const endsInAppends = text.length > documentText({ ...record, appends: [] }).length && whole.startsWith(text);
    return text === whole || endsInAppends || history.some(({ content }) => content?.text === text);
  },
  check: (importing, content) => void planCreation(importing, content, importing.taken),
};

const decision: PortableKind<typeof DECISION> = {
  number: DECISION,
  name: "decision",
  fields: (content) => ({ ...content, at: isoTime(content.at) }),
  parse: parseDecision,
  check(importing) {
    if (!importing.ownsHome) requireDecider(importing);
  },
};

/** Versions do not survive an export, so a stale proposal gets a base that no document has. */
const LOST_BASE = "0".repeat(64);

const proposal: PortableKind<typeof PROPOSAL> = {
  number: PROPOSAL,
  name: "proposal",
  fields: ({ path, text, reason }) => ({ path, text, ...(reason && { reason }) }),
  derivedFields(reader, { shown }) {
    const { path = "", base } = shown?.content ?? {};
    return isStale(findDocument(reader, path), base) ? { stale: true } : {};
  },
  parse: parseProposal,
  rebase(importing, content, { stale }) {
    const target = findDocument(importing, content.path);
    return { ...content, base: target && !stale ? documentVersion(target) : LOST_BASE };
  },
};

const settings: PortableKind<typeof SETTINGS> = {
  number: SETTINGS,
  name: "workspace",
  hasDerivedId: true,
  derivedFields: (reader) => present({ ...governanceOf(reader) }),
  parse: parseSettings,
};

const task: PortableKind<typeof TASK> = {
  number: TASK,
  name: "task",
  derivedFields: (_, record) => taskFieldsOf(record),
  parse: parseTask,
  hasSaid: (record, _, { task, close }) => stepsOf(record).task?.title === task?.title && (!close || isClosed(record)),
  check: (importing, { task }, id) => refuseCircle(importing, id, task?.after ?? []),
};

const message: PortableKind<typeof MESSAGE> = {
  number: MESSAGE,
  name: "message",
  derivedFields: (_, record) => messageFieldsOf(record),
  parse: parseMessage,
  hasSaid: (record, _, { message }) => messageOf(record)?.text === message?.text,
};

export const PORTABLE_KINDS: readonly PortableKind[] = [memory, document, decision, proposal, settings, task, message];
