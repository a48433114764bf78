import { distance } from "fastest-levenshtein";
import { didYouMean } from "../../call/wording.js";
import { FleetmemError } from "../../errors.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import { derivedRecordId } from "../../log/ids.js";
import type { FrameId, RecordId, Workspace } from "../../names.js";
import { commonAncestor } from "../../records/ancestor.js";
import type { RecordKind, RecordState, Version } from "../../records/model.js";
import { stateOf } from "../../records/record.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { shellWord } from "../../text.js";
import { MEMORY } from "../memory/kinds.js";
import { DOCUMENT, documentVersion } from "./kinds.js";
import { foldPath } from "./path.js";

export type DocumentRecord = RecordState<typeof DOCUMENT>;
export type DocumentVersion = Version<typeof DOCUMENT>;

export interface DocumentFields {
  path: string;
  text: string;
  owner: string;
  open?: boolean | undefined;
}

export function documentId(workspace: Workspace, path: string): RecordId {
  return derivedRecordId(DOCUMENT, workspace, path);
}

/** The record at a path, deleted or not. */
export function findDocument({ records, workspace }: WorkspaceRecords, path: string): DocumentRecord | undefined {
  return records.find(workspace, documentId(workspace, path), DOCUMENT);
}

/** The put shown, or the first of the appends that keep a deleted document alive. Undefined once it is deleted. */
export function leadOf(record: DocumentRecord | undefined): DocumentVersion | undefined {
  return record?.shown ?? record?.appends[0];
}

/** In a conflict the last version that all sides share decides, so that no side can take the document. */
export function ownerOf({ records }: WorkspaceRecords, record: DocumentRecord): string {
  const { shown, conflicts } = record;
  const ancestor = shown && conflicts.length > 0 && commonAncestor(records.history(record), [shown, ...conflicts]);
  const deciding = ancestor || leadOf(record);
  return deciding?.owner || deciding?.agent || record.agent;
}

export function isOpen(record: DocumentRecord): boolean {
  return leadOf(record)?.content?.open === true;
}

/** The document as this node saw it when it had stored the versions up to `slot`. */
export function documentAt({ records }: WorkspaceRecords, record: DocumentRecord, slot: number): DocumentRecord {
  const earlier = records.history(record).filter((version) => version.slot <= slot);
  return stateOf(
    record,
    earlier.map((version) => ({ ...version, superseded: false })),
  );
}

/** The version that a frame left behind. A later one would let its writer replace what it has not seen. */
export function versionAfter(reader: WorkspaceRecords, record: DocumentRecord, frame: FrameId): string {
  const head = record.heads.find(({ id }) => id === frame);
  if (head && record.heads.every(({ slot }) => slot <= head.slot)) return documentVersion(record);
  const own = head ?? reader.records.history(record).find(({ id }) => id === frame);
  return documentVersion(own ? documentAt(reader, record, own.slot) : record);
}

export function putDocument(workspace: Workspace, fields: DocumentFields, parents: readonly FrameId[] = []): Draft {
  const { path, text, owner, open } = fields;
  const content = { path, text, ...(open ? { open } : {}) };
  return { record: documentId(workspace, path), kind: DOCUMENT, action: ACTION.put, parents, owner, content };
}

export interface LiveRow {
  ref: number;
  subject: string;
  at: number;
}

/** The live records of one kind other than memories, in the order of their paths or labels. */
export function liveRows({ store, records, workspace }: WorkspaceRecords, kind: RecordKind): LiveRow[] {
  return store
    .sql<LiveRow>(
      `SELECT ref, subject, at FROM records INDEXED BY records_by_kind
       WHERE log = ? AND kind = ? AND kind <> ${MEMORY} AND live = 1 ORDER BY subject, born, id`,
    )
    .all(records.logOf(workspace), kind);
}

function suggestionFor(reader: WorkspaceRecords, path: string): string {
  const stemOf = (folded: string): string => folded.slice(folded.lastIndexOf("/") + 1).replace(/\.md$/, "");
  const wanted = foldPath(path);
  const stem = stemOf(wanted);
  const editsTo = (other: string): number => Math.min(distance(other, wanted), distance(stemOf(other), stem));
  const near = liveRows(reader, DOCUMENT)
    .map(({ subject }) => ({ name: subject, edits: editsTo(foldPath(subject)) }))
    .filter(({ edits }) => edits <= Math.min(2, stem.length / 3));
  return didYouMean(near, "");
}

export function noSuchDocument(reader: WorkspaceRecords, path: string): FleetmemError {
  const word = shellWord(path);
  const tool = 'Call state_read without paths to list the documents, or state_write with action "write" to make it.';
  if (findDocument(reader, path)) {
    return new FleetmemError("not_found", `The document ${path} was deleted.`, {
      text: `\`fleetmem state history ${word}\` shows what it held. \`fleetmem state write ${word} TEXT\` makes it anew.`,
      tool,
    });
  }
  const suggestion = suggestionFor(reader, path);
  return new FleetmemError("not_found", `The workspace "${reader.workspace}" has no document ${path}.${suggestion}`, {
    text: `\`fleetmem state list\` shows the documents. \`fleetmem state write ${word} TEXT\` makes this one.`,
    tool,
  });
}

export function requireDocument(reader: WorkspaceRecords, path: string): DocumentRecord {
  const record = findDocument(reader, path);
  if (record && leadOf(record)) return record;
  throw noSuchDocument(reader, path);
}

export function unavailable(path: string): FleetmemError {
  return new FleetmemError("not_found", `The document ${path} is unavailable: its text has not reached this node.`, {
    text: "Run `fleetmem sync`.",
    tool: "Try again later.",
  });
}
