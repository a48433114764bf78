import { ACTION } from "../../log/header.js";
import type { RecordState, Version } from "../../records/model.js";
import { listingOf, mainVersionOf } from "../../records/record.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import type { Fields } from "./formats/entry.js";
import { PORTABLE_KINDS, type PortableKind } from "./portable-kinds.js";

function rivalFields(kind: PortableKind, { action, content, owner, agent, session }: Version): Fields[] {
  if (action === ACTION.forget) return [{ deleted: true, agent, session }];
  return content ? [{ ...kind.fields?.(content, owner), agent, session }] : [];
}

/** What reads show of a live record, and the other heads of its conflict. Its history stays behind. */
export function exportedRecord(reader: WorkspaceRecords, record: RecordState): Fields | undefined {
  const { id, agent, session, workspace } = record;
  const kind = PORTABLE_KINDS.find(({ number }) => number === record.kind);
  const main = mainVersionOf(record);
  if (!kind || !main?.content || !listingOf(record)) return undefined;
  const updatedBy = kind.isEditable ? (record.appends.at(-1) ?? main).agent : agent;
  const rivals = kind.isEditable ? record.conflicts.flatMap((version) => rivalFields(kind, version)) : [];
  return {
    kind: kind.name,
    ...(!kind.hasDerivedId && { id }),
    ...kind.fields?.(main.content, main.owner),
    ...kind.derivedFields?.(reader, record),
    agent,
    session,
    workspace,
    ...(updatedBy !== agent && { updatedBy }),
    ...(rivals.length > 0 && { rivals }),
  };
}
