import { ACTION, KIND } from "../log/header.js";
import type { ImportOutcome } from "../memory/import.js";
import type { Agent, Author, FrameId, RecordId } from "../names.js";
import { type Content, isSameContent, type RecordKind } from "../records/content.js";
import { documentText, isRecordOf, type RecordState } from "../records/record.js";
import type { Records } from "../records/records.js";
import type { Writer } from "../records/writer.js";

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
}

/** Whether the record has ever said this, or was removed: an old export neither reverts nor revives anything. */
function hasSaid(records: Records, record: RecordState, content: Content): boolean {
  if (!record.shown && record.appends.length === 0) return true;
  const history = records.history(record);
  if (!isRecordOf(record, KIND.document)) {
    const comparable = (said: Content): Content => ({ ...said, base: undefined }) as Content;
    return history.some(
      (version) => !version.content || isSameContent(comparable(version.content), comparable(content)),
    );
  }
  const { text } = content as Content<typeof KIND.document>;
  const document: RecordState<typeof KIND.document> = record;
  const withAppends = (count: number): string =>
    documentText({ ...document, appends: document.appends.slice(0, count) });
  if (withAppends(document.appends.length) === text) return true;
  if (text.length > withAppends(0).length && documentText(document).startsWith(text)) return true;
  return history.some(({ content: said }) => said && "text" in said && said.text === text);
}

export function outcomeOf(records: Records, { author, id, kind, content }: Recreation): ImportOutcome {
  const existing = records.find(author.workspace, id, kind);
  return !existing ? "imported" : hasSaid(records, existing, content) ? "unchanged" : "differs";
}

/**
 * Writes a first version by the record's author. Its last editor and the rivals of a conflict each get a version on
 * top of that, the one to be shown last. Call it inside a write transaction.
 */
export function recreate(writer: Writer, record: Recreation): void {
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
