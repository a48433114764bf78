import { LIMITS } from "../../limits.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import type { SqliteFrames, StoredFrame } from "../../log/sqlite-frames.js";
import type { Fingerprint, RecordId, Workspace } from "../../names.js";
import type { RecordRow } from "../../records/model.js";
import type { Records } from "../../records/records.js";
import type { Writer } from "../../records/writer.js";
import type { Membership } from "../../roster/membership.js";
import type { Store } from "../../store/store.js";
import { DOCUMENT, PROPOSAL } from "./kinds.js";
import {
  documentIdOf,
  isForPurgedText,
  PURGER,
  proposalPurge,
  purgeAuthor,
  suspectProposals,
} from "./proposal-purge.js";

type ProposalRow = RecordRow<typeof PROPOSAL>;

interface LateProposalParts {
  self: Fingerprint;
  store: Store;
  frames: SqliteFrames;
  records: Records;
  writer: Writer;
  membership: Membership;
}

/** Purges the proposals that their document's purge did not know of. Call it inside a write transaction. */
export class LateProposals {
  constructor(private readonly parts: LateProposalParts) {}

  /** After frames of one log were folded, or one of them got a body. */
  follow(stored: readonly StoredFrame[]): void {
    const log = stored[0]?.log as number;
    const rowOf = (id: RecordId): ProposalRow | [] => this.parts.records.row(log, id, PROPOSAL) ?? [];
    for (const [workspace, ids] of suspectProposals(stored)) {
      if (ids === "all") this.sweep(workspace);
      else this.purgeAmong(workspace, ids.flatMap(rowOf));
    }
  }

  /** Looks at every proposal of the workspace, closed ones too: their text is kept for the retention window. */
  sweep(workspace: Workspace): void {
    const { records } = this.parts;
    const log = records.logOf(workspace);
    if (log !== undefined) this.purgeAmong(workspace, records.ofKind(log, PROPOSAL) as ProposalRow[]);
  }

  private hasPurge({ ref }: RecordRow): boolean {
    return (
      this.parts.store.sql(`SELECT 1 FROM versions WHERE ref = ? AND action = ${ACTION.purge}`).get(ref) !== undefined
    );
  }

  private purgeOf(row: ProposalRow): Draft | undefined {
    const { records } = this.parts;
    return records.history(row).flatMap(({ content, ...put }) => {
      const document = content && records.row(row.log, documentIdOf(row.workspace, { content }), DOCUMENT);
      const isLate =
        document && this.hasPurge(document) && isForPurgedText({ ...put, content }, records.history(document));
      return isLate ? proposalPurge(row.id, put.id) : [];
    })[0];
  }

  private purgeAmong(workspace: Workspace, rows: readonly ProposalRow[]): void {
    const { self, frames, writer, membership } = this.parts;
    const drafts = [...new Map(rows.map((row) => [row.id, row])).values()].flatMap((row) => this.purgeOf(row) ?? []);
    if (drafts.length === 0) return;
    // What never leaves a node needs no grant.
    const author = frames.logOf(workspace)?.local
      ? { ...PURGER, workspace }
      : purgeAuthor(membership.roster(), self, workspace);
    while (author && drafts.length > 0) {
      writer.commitNow({ author, plan: () => drafts.splice(0, LIMITS.frameChanges) });
    }
  }
}
