import { sha256Hex } from "../log/bytes.js";
import { ACTION, KIND } from "../log/header.js";
import { epochMsOf } from "../log/hybrid-time.js";
import type { Agent, Fingerprint, RecordId, Workspace } from "../names.js";
import { type Content, isSameContent, type RecordKind } from "./content.js";
import { type Fold, fold, type VersionHeader } from "./fold.js";

export interface Version<K extends RecordKind = RecordKind> extends VersionHeader {
  slot: number;
  agent: Agent;
  session: string;
  signer: Fingerprint;
  owner: string;
  /** Whether a body is stored. It may still be malformed. */
  hasBody: boolean;
  /** Undefined where there is no body, or it is erased, missing or malformed. */
  content: Content<K> | undefined;
  /** Set where the body was collected because the memory had expired. */
  expiredAt?: number | null;
}

export interface RecordRow<K extends RecordKind = RecordKind> {
  /** This node's number for the record. It differs between nodes, so nothing may be ordered by it. */
  ref: number;
  log: number;
  workspace: Workspace;
  id: RecordId;
  kind: K;
  /** The hybrid time of the earliest version: the order within a session, the same on every node. */
  born: number;
  /** Who wrote the earliest version, and in which session. */
  agent: Agent;
  session: string;
}

export interface RecordState<K extends RecordKind = RecordKind> extends RecordRow<K>, Fold<Version<K>> {
  /** The put that reads show. */
  shown: Version<K> | undefined;
  /** The other heads that a reader should know of: puts with other content, and a document's deletes. */
  conflicts: Version<K>[];
}

export function isRecordOf<K extends RecordKind>(record: RecordState, kind: K): record is RecordState & RecordState<K> {
  return record.kind === kind;
}

export function isEqual(a: Version, b: Version): boolean {
  if (!a.content || !b.content || a.owner !== b.owner) return false;
  // Each head is compared with every other, and most differ in their text.
  if ("text" in a.content && "text" in b.content && a.content.text !== b.content.text) return false;
  return isSameContent(a.content, b.content);
}

export function stateOf<K extends RecordKind>(row: RecordRow<K>, versions: readonly Version<K>[]): RecordState<K> {
  const folded = fold(row.kind, versions);
  const [shown] = folded.puts;
  let conflicts: Version<K>[] = [];
  if (shown && folded.heads.length > 1) {
    const distinct = folded.puts.filter(
      (put, index) => !folded.puts.slice(0, index).some((other) => isEqual(put, other)),
    );
    const rivals = distinct.slice(1).filter((put) => put.expiredAt == null);
    conflicts = [...rivals, ...folded.heads.filter((head) => head.action === ACTION.forget)];
  }
  // Every write and read comes through here, and V8 takes many times as long over `{ ...row, ...folded }`.
  const { ref, log, workspace, id, kind, born, agent, session } = row;
  const { forgotten, heads, puts, appends, purges } = folded;
  return {
    ref,
    log,
    workspace,
    id,
    kind,
    born,
    agent,
    session,
    forgotten,
    heads,
    puts,
    appends,
    purges,
    shown,
    conflicts,
  };
}

/** A document's text: the put, then each append on a line of its own. */
export function documentText({ shown, appends }: RecordState<typeof KIND.document>): string {
  const parts = [shown, ...appends].map((version) => version?.content?.text ?? "").filter((text) => text !== "");
  return parts.map((part, index) => (index < parts.length - 1 && !part.endsWith("\n") ? `${part}\n` : part)).join("");
}

/** A document's public version stands for all of its heads, so an append or a conflict changes it too. */
export function documentVersion({ heads }: { heads: readonly VersionHeader[] }): string {
  const ids = heads.map((head) => head.id).sort();
  return ids.length === 1 ? ids.join() : sha256Hex(ids.join());
}

/** What a live record looks like to lists, filters and search, whatever its kind. */
export interface Listing {
  text: string;
  /** A memory's subject, a document's or proposal's path, or a decision's label. */
  subject: string;
  tags: readonly string[];
  at: number;
  pinned: boolean;
  expiresAt: number | null;
  /** The ids of the decisions that a decision replaces. */
  supersedes?: readonly string[] | undefined;
}

export function decisionLabel(number: number): string {
  return `DEC-${String(number).padStart(3, "0")}`;
}

function plainListing(text: string, subject: string, at: number): Listing {
  return { text, subject, at, tags: [], pinned: false, expiresAt: null };
}

/** Undefined if the record is forgotten or deleted, or the body that it would show is unavailable. */
export function listingOf(record: RecordState): Listing | undefined {
  if (record.shown && !record.shown.content) return undefined;
  if (isRecordOf(record, KIND.document)) {
    const document: RecordState<typeof KIND.document> = record;
    const parts = document.shown ? [document.shown, ...document.appends] : document.appends;
    const path = parts.find((part) => part.content)?.content?.path;
    const latest = parts.reduce((time, part) => Math.max(time, part.time), 0);
    return path === undefined ? undefined : plainListing(documentText(document), path, epochMsOf(latest));
  }
  if (!record.shown) return undefined;
  const { content, time } = record.shown;
  switch (record.kind) {
    case KIND.memory: {
      const { text, subject, at, tags = [], pin = false, expiresAt = null } = content as Content<typeof KIND.memory>;
      return { text, subject, at, tags, pinned: pin, expiresAt };
    }
    case KIND.decision: {
      const {
        number,
        decision,
        rationale,
        alternatives = [],
        supersedes = [],
        at,
      } = content as Content<typeof KIND.decision>;
      const considered = alternatives.length > 0 ? `\nAlternatives considered: ${alternatives.join("; ")}` : "";
      const text = `${decision}\nRationale: ${rationale}${considered}`;
      return { ...plainListing(text, decisionLabel(number), at), supersedes };
    }
    case KIND.proposal: {
      const { path, text } = content as Content<typeof KIND.proposal>;
      return plainListing(text, path, epochMsOf(time));
    }
    default:
      return plainListing("", "", epochMsOf(time));
  }
}
