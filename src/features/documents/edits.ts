import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import type { FrameId } from "../../names.js";
import { namesVersion } from "../../names.js";
import { isEqual } from "../../records/record.js";
import type { Step, Writing } from "../../records/step.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { shellWord } from "../../text.js";
import {
  type DocumentRecord,
  type DocumentVersion,
  documentAt,
  findDocument,
  isOpen,
  leadOf,
  liveRows,
  noSuchDocument,
  ownerOf,
  putDocument,
  requireDocument,
  unavailable,
} from "./document.js";
import { mayTakeBack } from "./hand-over.js";
import { DOCUMENT, documentText, documentVersion } from "./kinds.js";
import { foldPath } from "./path.js";
import { deletedSinceBase, requireEntitled, requireResolver, resolverOf, staleBase } from "./refusals.js";

export interface Edit {
  path: string;
  text: string;
  base?: string | undefined;
  /** What is not given stays as it is. */
  owner?: string | undefined;
  open?: boolean | undefined;
}

/** The live paths, by their folded form. A frame that makes several documents adds each as it goes. */
export type TakenPaths = () => Map<string, string>;

export function takenPaths(reader: WorkspaceRecords): TakenPaths {
  let taken: Map<string, string> | undefined;
  return () => {
    taken ??= new Map(liveRows(reader, DOCUMENT).map(({ subject }) => [foldPath(subject), subject]));
    return taken;
  };
}

function idsOf(versions: readonly DocumentVersion[], record: DocumentRecord | undefined): FrameId[] {
  // A version that does not name a purge is erased by it.
  return [...new Set([...versions, ...(record?.purges ?? [])].map((version) => version.id))];
}

/** The heads that a write replaces: all but the other sides of a conflict. */
function shownHeads({ heads, conflicts }: DocumentRecord): DocumentVersion[] {
  return heads.filter((head) => !conflicts.some((other) => other === head || isEqual(other, head)));
}

/** True if the version shown is this agent's, and says what the edit asks for. */
function isShown({ author }: Writing, { shown }: DocumentRecord, { text, owner, open }: Edit): boolean {
  return (
    shown?.agent === author.agent &&
    shown.content?.text === text &&
    (owner ?? shown.owner) === shown.owner &&
    (open === undefined || open === (shown.content.open === true))
  );
}

/** The version shown, if this very edit made it. */
function earlierWrite(writing: Writing, record: DocumentRecord, edit: Edit): DocumentVersion | undefined {
  if (!record.shown || !isShown(writing, record, edit)) return undefined;
  const before = documentAt(writing, record, record.shown.slot - 1);
  const isSameBase = leadOf(before) ? namesVersion(edit.base, documentVersion(before)) : edit.base === undefined;
  return isSameBase ? record.shown : undefined;
}

function refuseStale(record: DocumentRecord, path: string, base: string | undefined): void {
  if (base !== undefined && !namesVersion(base, documentVersion(record))) throw staleBase(record, path, base);
}

function refuseHandOverInConflict(writing: Writing, record: DocumentRecord, path: string): void {
  if (record.conflicts.length === 0) return;
  const resolver = resolverOf(writing, record);
  throw new FleetmemError("invalid_input", `The document ${path} cannot change hands while it has a conflict.`, {
    text: `First ${resolver} resolves it: \`fleetmem state resolve ${shellWord(path)} TEXT\`.`,
    tool: `First ${resolver} resolves it, by calling state_write with action "resolve".`,
  });
}

export function planCreation(writing: Writing, edit: Edit, taken: TakenPaths = takenPaths(writing)): Draft {
  const { path, text, owner = writing.author.agent, open } = edit;
  const twin = taken().get(foldPath(path));
  if (twin !== undefined && twin !== path) {
    throw new FleetmemError(
      "invalid_input",
      `The path ${path} differs from the document ${twin} only in letter case.`,
      `Use ${twin}, or choose another name.`,
    );
  }
  taken().set(foldPath(path), path);
  const record = findDocument(writing, path);
  return putDocument(writing.workspace, { path, text, owner, open }, idsOf(record?.heads ?? [], record));
}

/** Replaces the text shown. Who may, and on which base, is checked by the caller. */
export function replacement(writing: Writing, record: DocumentRecord, edit: Edit): Draft {
  const { path, text, owner = leadOf(record)?.owner || ownerOf(writing, record), open = isOpen(record) } = edit;
  return putDocument(writing.workspace, { path, text, owner, open }, idsOf(shownHeads(record), record));
}

export function planWrite(writing: Writing, edit: Edit, taken?: TakenPaths): Step {
  const { path, base } = edit;
  const record = findDocument(writing, path);
  if (!record || !leadOf(record)) {
    if (base === undefined || (record && namesVersion(base, documentVersion(record)))) {
      return planCreation(writing, edit, taken);
    }
    throw record ? deletedSinceBase(record, path) : noSuchDocument(writing, path);
  }
  const isCurrent = namesVersion(base, documentVersion(record));
  // Before the owner is checked, since the first call may have given the document away.
  const earlier = !isCurrent && earlierWrite(writing, record, edit);
  if (earlier) return earlier;
  requireEntitled(writing, record, path, "write");
  if (!isCurrent) throw staleBase(record, path, base);
  if (edit.owner !== undefined && edit.owner !== ownerOf(writing, record)) {
    refuseHandOverInConflict(writing, record, path);
  }
  return replacement(writing, record, edit);
}

function refuseFull(writing: Writing, record: DocumentRecord, path: string, text: string): void {
  const bytes = Buffer.byteLength(documentText(record)) + Buffer.byteLength(text) + 1;
  if (bytes <= LIMITS.documentTextBytes && record.appends.length < LIMITS.documentAppends) return;
  throw new FleetmemError(
    "too_large",
    `The document ${path} is full: it can hold ${LIMITS.documentTextBytes} bytes, and ${LIMITS.documentAppends} appends between writes.`,
    `Its owner, ${ownerOf(writing, record)}, makes room by writing it again without what has been dealt with.`,
  );
}

export function planAppend(writing: Writing, { path, text }: Pick<Edit, "path" | "text">): Step {
  const { agent, session } = writing.author;
  const record = requireDocument(writing, path);
  const last = record.appends.findLast((append) => append.agent === agent && append.session === session);
  if (writing.key === undefined && last?.content?.text === text) return last;
  if (!isOpen(record)) requireEntitled(writing, record, path, "append to");
  refuseFull(writing, record, path, text);
  // It repeats the owner and `open`, since it may outlive the put.
  const fields = { path, text, owner: ownerOf(writing, record), open: isOpen(record) };
  return { ...putDocument(writing.workspace, fields, idsOf([], record)), action: ACTION.append };
}

export function planResolution(writing: Writing, edit: Edit): Step {
  const { path, text } = edit;
  const record = requireDocument(writing, path);
  if (record.conflicts.length === 0) {
    if (record.shown && isShown(writing, record, edit)) return record.shown;
    throw new FleetmemError("invalid_input", `The document ${path} has no conflict. Nothing was changed.`, {
      text: `Read it with \`fleetmem state read ${shellWord(path)}\`, and change it with \`fleetmem state write\`.`,
      tool: 'Call state_read, then state_write with action "write" if it still needs a change.',
    });
  }
  requireResolver(writing, record, path);
  refuseStale(record, path, edit.base);
  const { owner = ownerOf(writing, record), open = isOpen(record) } = edit;
  return putDocument(writing.workspace, { path, text, owner, open }, idsOf(record.heads, record));
}

/** Leaves the appends standing, so that each keeps its author. An undo is a transfer like any other. */
export function planTransfer(writing: Writing, path: string, owner: string, base: string | undefined): Step {
  const record = requireDocument(writing, path);
  const { shown } = record;
  if (shown?.owner === owner && shown.agent === writing.author.agent && record.conflicts.length === 0) return shown;
  if (!mayTakeBack(writing, record)) requireEntitled(writing, record, path, "transfer");
  refuseHandOverInConflict(writing, record, path);
  refuseStale(record, path, base);
  if (shown && !shown.content) throw unavailable(path);
  const replaced = record.heads.filter((head) => head.action !== ACTION.append);
  const fields = { path, text: shown?.content?.text ?? "", owner, open: isOpen(record) };
  return putDocument(writing.workspace, fields, idsOf(replaced, record));
}

export function planDeletion(writing: Writing, path: string, base: string | undefined): Step {
  const record = findDocument(writing, path);
  const [latest] = record?.heads ?? [];
  if (!record || !latest) throw noSuchDocument(writing, path);
  if (!leadOf(record)) return latest;
  requireEntitled(writing, record, path, "delete");
  if (record.conflicts.length > 0) requireResolver(writing, record, path);
  refuseStale(record, path, base);
  const parents = idsOf(record.heads, record);
  return { record: record.id, kind: DOCUMENT, action: ACTION.forget, parents, owner: ownerOf(writing, record) };
}
