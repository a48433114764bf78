import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { type DocumentRecord, documentId, leadOf, ownerOf } from "./document.js";
import { PROPOSAL } from "./kinds.js";
import { type ProposalRecord, proposedPath } from "./proposals.js";

/** Who may purge a document: its owner or, once it is deleted, the last that it had. */
export function lastOwnerOf(reader: WorkspaceRecords, document: DocumentRecord): string {
  if (leadOf(document)) return ownerOf(reader, document);
  return reader.records.history(document).find((version) => version.owner)?.owner ?? document.agent;
}

/**
 * A proposal holds a whole text for its document, so it is purged with it. They are matched by id, since a document
 * whose text was collected no longer knows its path.
 */
export function proposalsFor(reader: WorkspaceRecords, document: DocumentRecord): ProposalRecord[] {
  return (reader.records.ofKind(document.log, PROPOSAL) as ProposalRecord[]).filter((proposal) => {
    const path = proposedPath(reader, proposal);
    return path !== undefined && documentId(reader.workspace, path) === document.id;
  });
}
