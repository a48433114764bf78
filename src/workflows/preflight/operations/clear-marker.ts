import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import { confirmedShape } from "../../../call/shapes.js";
import { type WriteParts, writeSteps } from "../../../call/write.js";
import { FleetmemError } from "../../../errors.js";
import { type DecisionRecord, findByLabel, planDecisions } from "../../../features/decisions/decisions.js";
import { DECISION } from "../../../features/decisions/kinds.js";
import { type DocumentRecord, ownerOf, requireDocument } from "../../../features/documents/document.js";
import { replacement } from "../../../features/documents/edits.js";
import { DOCUMENT, documentText } from "../../../features/documents/kinds.js";
import { documentPath } from "../../../features/documents/path.js";
import { type MemoryRecord, requireMemory } from "../../../features/memory/memory.js";
import { amendShown } from "../../../features/memory/remember.js";
import { governanceOf } from "../../../features/workspaces/governance.js";
import { LIMITS } from "../../../limits.js";
import type { Agent } from "../../../names.js";
import type { RecordState } from "../../../records/model.js";
import { listingOf } from "../../../records/record.js";
import { Replacements } from "../../../records/replacements.js";
import type { Step, Writing } from "../../../records/step.js";
import { recordsIn, type WorkspaceRecords } from "../../../records/workspace-records.js";
import { lineCount, markersIn, struckOut } from "../markers.js";

const input = z.strictObject({
  kind: z.enum(["memory", "document", "decision"]),
  source: z.string().max(LIMITS.pathChars),
  line: fields.count,
  text: z.string().max(LIMITS.keyChars).describe("With the fields before it, the marker as `openLoops` gave it"),
});

type Marker = z.output<typeof input>;

function holderOf(reader: WorkspaceRecords, { kind, source }: Marker): RecordState | undefined {
  if (kind === "memory") return requireMemory(reader.records, { workspace: reader.workspace, id: source });
  return kind === "document" ? requireDocument(reader, documentPath(source)) : findByLabel(reader, source);
}

/** In whose name it is cleared: a document's owner, or whoever decided, if they still may. Undefined for a memory. */
function entitledTo(reader: WorkspaceRecords, record: RecordState | undefined): string | undefined {
  if (record?.kind === DOCUMENT) return ownerOf(reader, record as DocumentRecord);
  const { governor, deciders } = governanceOf(reader);
  if (record?.kind !== DECISION) return undefined;
  return deciders.length === 0 || deciders.includes(record.agent) ? record.agent : (governor ?? deciders[0]);
}

/** A decision never changes, so the same one without the marker supersedes it, under the same date. */
function planDecision(writing: Writing, { id, shown }: DecisionRecord, line: number): Step[] {
  const { decision = "", rationale = "", alternatives, at = writing.nowMs } = shown?.content ?? {};
  // As in its listing: the rationale starts a line, and the alternatives share the next.
  let before = lineCount(decision) + lineCount(rationale);
  const struck = alternatives?.map((alternative) => {
    const start = before;
    before += lineCount(alternative) - 1;
    return struckOut(alternative, line - start);
  });
  const cleared = { decision: struckOut(decision, line), rationale: struckOut(rationale, line - lineCount(decision)) };
  return planDecisions({ ...writing, nowMs: at }, [{ ...cleared, alternatives: struck, supersedes: [id] }]);
}

function planClearing(writing: Writing, marker: Marker): Step[] {
  const { kind, source, line } = marker;
  const record = holderOf(writing, marker);
  const isCurrent = record && !new Replacements(writing.store, writing.nowMs).isReplaced(record);
  const markers = isCurrent ? [...markersIn(listingOf(record)?.text ?? "")] : [];
  if (!markers.some((found) => found.line === line && found.text === marker.text)) {
    const message = `That line of ${source} has changed. Nothing was cleared.`;
    throw new FleetmemError("stale_base", message, "Look at the owed replies again.");
  }
  if (kind === "decision") return planDecision(writing, record as DecisionRecord, line);
  if (kind === "memory") return amendShown(record as MemoryRecord, ({ text }) => ({ text: struckOut(text, line) }));
  const document = record as DocumentRecord;
  return [
    replacement(writing, document, { path: documentPath(source), text: struckOut(documentText(document), line) }),
  ];
}

export const markerClear = operation({
  summary: "Strike out the marker of an owed reply, in the name of whoever may change its record",
  access: "admin",
  input,
  output: () => z.object(confirmedShape()),
  run(call: Call<WriteParts>, marker) {
    const caller = call.author();
    const reader = recordsIn(call.parts, caller.workspace);
    const agent = (entitledTo(reader, holderOf(reader, marker)) ?? caller.agent) as Agent;
    return writeSteps(call, {
      author: { ...caller, agent },
      key: undefined,
      request: null,
      recognises: () => false,
      plan: (writing) => planClearing(writing, marker),
      saved: () => ({}),
    });
  },
});
