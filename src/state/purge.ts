import { KIND } from "../log/header.js";
import { type DocumentRecord, documentId, leadOf, ownerOf } from "./document.js";
import { type ProposalRecord, proposedPath } from "./proposals.js";
import type { Shelf } from "./step.js";

/** Who may purge a document: its owner or, once it is deleted, the last that it had. */
export function lastOwnerOf(shelf: Shelf, document: DocumentRecord): string {
  if (leadOf(document)) return ownerOf(shelf, document);
  return shelf.records.history(document).find((version) => version.owner)?.owner ?? document.agent;
}

/**
 * A proposal holds a whole text for its document, so it is purged with it. They are matched by id, since a document
 * whose text was collected no longer knows its path.
 */
export function proposalsFor(shelf: Shelf, document: DocumentRecord): ProposalRecord[] {
  return (shelf.records.ofKind(document.log, KIND.proposal) as ProposalRecord[]).filter((proposal) => {
    const path = proposedPath(shelf, proposal);
    return path !== undefined && documentId(shelf.workspace, path) === document.id;
  });
}
