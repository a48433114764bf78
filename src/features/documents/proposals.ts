import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { isoTime } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import { randomRecordId } from "../../log/ids.js";
import { namesVersion, type RecordId, shortId } from "../../names.js";
import type { Content, RecordState, Version } from "../../records/model.js";
import type { Step, Writing } from "../../records/step.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { governanceOf } from "../workspaces/governance.js";
import { unifiedDiff } from "./diff.js";
import {
  type DocumentRecord,
  documentId,
  findDocument,
  leadOf,
  liveRows,
  ownerOf,
  requireDocument,
  unavailable,
} from "./document.js";
import { replacement } from "./edits.js";
import { DOCUMENT, documentText, documentVersion, PROPOSAL } from "./kinds.js";
import { requireEntitled, staleBase } from "./refusals.js";

export type ProposalContent = Content<typeof PROPOSAL>;
export type ProposalRecord = RecordState<typeof PROPOSAL>;
export type Outcome = "accepted" | "declined";

/** An open proposal. Accepting or declining one forgets its record. */
export function proposalSchema() {
  return z.object({
    id: z.string(),
    path: z.string(),
    text: z.string(),
    reason: z.string().nullable(),
    base: z.string().nullable(),
    /** True if the document has changed since the proposal was made. */
    stale: z.boolean(),
    proposedBy: z.string(),
    /** Who is asked: the document's owner, else the governor. */
    owner: z.string().nullable(),
    at: z.string(),
    /** From the document as it is now. */
    diff: z.string(),
  });
}

export type Proposal = Infer<typeof proposalSchema>;

export function putProposal(id: RecordId, content: ProposalContent): Draft {
  return { record: id, kind: PROPOSAL, action: ACTION.put, parents: [], content };
}

/** By path, then oldest first. */
export function openProposals(
  reader: WorkspaceRecords,
  isWanted: (path: string) => boolean = () => true,
): ProposalRecord[] {
  return liveRows(reader, PROPOSAL)
    .filter(({ subject }) => isWanted(subject))
    .map(({ ref }) => reader.records.load(ref) as ProposalRecord);
}

export function addresseeOf(reader: WorkspaceRecords, document: DocumentRecord | undefined): string | null {
  return document && leadOf(document) ? ownerOf(reader, document) : governanceOf(reader).governor;
}

function diffOf(document: DocumentRecord | undefined, { path, text }: ProposalContent, agent: string): string {
  return unifiedDiff(
    { label: `${path} (current)`, text: document ? documentText(document) : "" },
    { label: `${path} (proposed by ${agent})`, text },
  );
}

export function isStale(document: DocumentRecord | undefined, base: string | undefined): boolean {
  return !document || (base !== undefined && base !== documentVersion(document));
}

export function reportProposal(reader: WorkspaceRecords, { id, shown, agent }: ProposalRecord): Proposal[] {
  if (!shown?.content) return [];
  const { path, text, base = null, reason = null } = shown.content;
  const document = findDocument(reader, path);
  const stale = isStale(document, shown.content.base);
  const at = isoTime(epochMsOf(shown.time));
  const diff = diffOf(document, shown.content, agent);
  return [{ id, path, text, reason, base, stale, proposedBy: agent, owner: addresseeOf(reader, document), at, diff }];
}

export function planProposal(writing: Writing, proposal: ProposalContent): Step {
  const { path, text, reason } = proposal;
  const document = requireDocument(writing, path);
  const base = documentVersion(document);
  const isRepeat = ({ agent, shown }: ProposalRecord): boolean =>
    agent === writing.author.agent &&
    shown?.content?.text === text &&
    (namesVersion(proposal.base ?? base, shown.content.base ?? "") ||
      (proposal.base === undefined && shown.session === writing.author.session));
  const earlier = openProposals(writing, (other) => other === path).find(isRepeat);
  if (earlier?.shown?.content) {
    const { content } = earlier.shown;
    if (reason === undefined || reason === content.reason) return earlier.shown;
    return { ...putProposal(earlier.id, { ...content, reason }), parents: earlier.heads.map((head) => head.id) };
  }
  if (proposal.base !== undefined && !namesVersion(proposal.base, base)) throw staleBase(document, path, proposal.base);
  const purges = document.purges.map(({ id }) => id);
  return putProposal(randomRecordId(writing.random), { path, text, base, reason, purges });
}

export function requireProposal({ records, workspace }: WorkspaceRecords, id: string): ProposalRecord {
  const record = records.findByPrefix(workspace, id);
  if (record?.kind === PROPOSAL) return record as ProposalRecord;
  throw new FleetmemError("not_found", `The workspace "${workspace}" has no proposal with the id "${id}".`, {
    text: "`fleetmem state list` shows the open proposals with their ids.",
    tool: "Call state_read without paths to list the open proposals.",
  });
}

/** Undefined once the proposal's text is collected. */
export function proposedPath({ records }: WorkspaceRecords, proposal: ProposalRecord): string | undefined {
  return records.history(proposal).find((version) => version.content)?.content?.path;
}

/** A frame that accepts a proposal also writes the document. */
function outcomeOf(
  reader: WorkspaceRecords,
  proposal: ProposalRecord,
): { outcome: Outcome; version: Version } | undefined {
  const ends = reader.records.history(proposal).filter((version) => version.action !== ACTION.put);
  const path = proposedPath(reader, proposal);
  const { records, workspace } = reader;
  const row = path && records.row(records.logOf(workspace), documentId(workspace, path), DOCUMENT);
  const writes = new Set(row ? records.history(row).map((version) => version.id) : []);
  const accepted = ends.find((end) => writes.has(end.id));
  const version = accepted ?? ends[0];
  return version && { outcome: accepted ? "accepted" : "declined", version };
}

function outOfDate(document: DocumentRecord, proposal: ProposalRecord, content: ProposalContent): FleetmemError {
  const version = documentVersion(document);
  const merge = "or write a merged text and decline the proposal.";
  return new FleetmemError(
    "stale_base",
    `The document ${content.path} has changed since ${proposal.agent} proposed this, and accepting would undo that change.`,
    {
      text: `Check the diff. Then accept it all the same with --base ${shortId(version)}, ${merge}`,
      tool: `Check the diff. Then accept it all the same with base "${shortId(version)}", ${merge}`,
    },
    { path: content.path, version, text: documentText(document), diff: diffOf(document, content, proposal.agent) },
  );
}

export function planClosing(writing: Writing, id: string, outcome: Outcome, base?: string): Step[] {
  const proposal = requireProposal(writing, id);
  const settled = proposal.forgotten && outcomeOf(writing, proposal);
  if (settled) {
    if (settled.outcome === outcome) return [settled.version];
    throw new FleetmemError(
      "not_found",
      `The proposal ${shortId(proposal.id)} is closed: ${settled.version.agent} ${settled.outcome} it.`,
      "Write or propose the text that you want now.",
    );
  }
  const content = proposal.shown?.content;
  if (!content) throw unavailable(`of the proposal ${shortId(proposal.id)}`);
  const parents = proposal.heads.map((head) => head.id);
  const close: Draft = { record: proposal.id, kind: PROPOSAL, action: ACTION.forget, parents };
  const { path, text } = content;
  // Its author may withdraw it, and anyone may clear one whose document is gone.
  const isFree = proposal.agent === writing.author.agent || !leadOf(findDocument(writing, path));
  if (outcome === "declined" && isFree) return [close];

  const document = requireDocument(writing, path);
  requireEntitled(writing, document, path, "settle a proposal for");
  if (outcome === "declined") return [close];
  const version = documentVersion(document);
  if (!namesVersion(base ?? content.base ?? version, version)) throw outOfDate(document, proposal, content);
  return [replacement(writing, document, { path, text }), close];
}
