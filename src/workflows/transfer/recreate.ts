import { FleetmemError } from "../../errors.js";
import { requireDecider } from "../../features/decisions/decisions.js";
import { DECISION } from "../../features/decisions/kinds.js";
import { findDocument } from "../../features/documents/document.js";
import { planCreation, type TakenPaths, takenPaths } from "../../features/documents/edits.js";
import { DOCUMENT, documentText, documentVersion, PROPOSAL } from "../../features/documents/kinds.js";
import type { ImportOutcome } from "../../features/memory/import.js";
import { ACTION } from "../../log/header.js";
import type { Agent, Author, FrameId, RecordId } from "../../names.js";
import { isSameContent } from "../../records/content.js";
import type { Content, RecordKind, RecordState } from "../../records/model.js";
import { isRecordOf } from "../../records/record.js";
import type { Records } from "../../records/records.js";
import type { Writing } from "../../records/step.js";
import type { Writer } from "../../records/writer.js";

export interface Head {
  author: Author;
  /** Absent for a document's delete. */
  content?: Content | undefined;
  owner?: string | undefined;
}

/** An exported record that takes more than a plain put of a memory to write again. */
export interface Recreation extends Head {
  kind: RecordKind;
  id: RecordId;
  content: Content;
  updatedBy?: Agent | undefined;
  rivals: Head[];
  /** For a proposal: its document had changed since it was made. */
  stale?: boolean | undefined;
}

/** Whether the record has ever said this, or was removed: an old export neither reverts nor revives anything. */
function hasSaid(records: Records, record: RecordState, content: Content): boolean {
  if (!record.shown && record.appends.length === 0) return true;
  const history = records.history(record);
  if (!isRecordOf(record, DOCUMENT)) {
    const comparable = (said: Content): Content => ({ ...said, base: undefined }) as Content;
    return history.some(
      (version) => !version.content || isSameContent(comparable(version.content), comparable(content)),
    );
  }
  const { text } = content as Content<typeof DOCUMENT>;
  const document: RecordState<typeof DOCUMENT> = record;
  const withAppends = (count: number): string =>
    documentText({ ...document, appends: document.appends.slice(0, count) });
  if (withAppends(document.appends.length) === text) return true;
  if (text.length > withAppends(0).length && documentText(document).startsWith(text)) return true;
  return history.some(({ content: said }) => said && "text" in said && said.text === text);
}

/** Versions do not survive an export, so a stale proposal gets a base that no document has. */
const LOST_BASE = "0".repeat(64);

/** Writes the exported records of one transaction. */
export class Recreator {
  private readonly paths = new Map<string, TakenPaths>();

  constructor(
    private readonly parts: Pick<Writing, "store" | "records" | "random"> & { writer: Writer },
    /** Whoever owns the home restores decisions as they were made, also by agents that no longer decide. */
    private readonly options: { nowMs: number; isDry: boolean; ownsHome: boolean },
  ) {}

  /** Returns a refusal instead of throwing it, so that the transaction goes on. */
  take(record: Recreation): ImportOutcome | FleetmemError {
    const { store, records, random, writer } = this.parts;
    const { author, id, kind, content } = record;
    const existing = records.find(author.workspace, id, kind);
    if (existing) return hasSaid(records, existing, content) ? "unchanged" : "differs";

    const { workspace } = author;
    const writing = { store, records, random, workspace, author, nowMs: this.options.nowMs, key: undefined };
    try {
      this.check(writing, record);
    } catch (error) {
      if (error instanceof FleetmemError) return error;
      throw error;
    }
    if (!this.options.isDry) writeVersions(writer, kind === PROPOSAL ? rebased(writing, record) : record);
    return "imported";
  }

  private check(writing: Writing, { kind, content }: Recreation): void {
    if (kind === DECISION && !this.options.ownsHome) requireDecider(writing);
    if (kind !== DOCUMENT) return;
    const taken = this.paths.get(writing.workspace) ?? takenPaths(writing);
    this.paths.set(writing.workspace, taken);
    planCreation(writing, content as Content<typeof DOCUMENT>, taken);
  }
}

function rebased(writing: Writing, proposal: Recreation): Recreation {
  const content = proposal.content as Content<typeof PROPOSAL>;
  const document = findDocument(writing, content.path);
  const base = document && !proposal.stale ? documentVersion(document) : LOST_BASE;
  return { ...proposal, content: { ...content, base } };
}

/**
 * Writes a first version by the record's author. Its last editor and the rivals of a conflict each get a version on
 * top of that, the one to be shown last.
 */
function writeVersions(writer: Writer, record: Recreation): void {
  const write = ({ author, content, owner = "" }: Head, parents: FrameId[]): FrameId => {
    const change = content ? { action: ACTION.put, content, owner } : { action: ACTION.forget };
    return writer.commitNow({ author, plan: () => [{ record: record.id, kind: record.kind, parents, ...change }] })
      .version;
  };
  const root = write(record, []);
  if (record.rivals.length === 0 && record.updatedBy === undefined) return;
  for (const rival of record.rivals.toReversed()) write(rival, [root]);
  write({ ...record, author: { ...record.author, agent: record.updatedBy ?? record.author.agent } }, [root]);
}
