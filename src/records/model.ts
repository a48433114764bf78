import type { Action, Kind } from "../log/header.js";
import type { Agent, Fingerprint, FrameId, RecordId, Workspace } from "../names.js";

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

/** What a live record looks like to lists, filters and search, whatever its kind. */
export interface Listing {
  text: string;
  /** A memory's subject, a document's or proposal's path, or a decision's label. */
  subject: string;
  tags: readonly string[];
  at: number;
  pinned: boolean;
  expiresAt: number | null;
  meta?: Record<string, unknown> | undefined;
  /** When a revision last changed the text, if one has. */
  changedAt: number | null;
  /** The ids of the records of its kind that it replaces. */
  replaces: readonly string[];
  /** A memory that records one turn of a conversation, and that nobody chose to keep. */
  isEpisode: boolean;
  queues: readonly QueueEntry[];
}

/** A record's place in a named, ordered list, such as the open tasks or an agent's unread messages. Lower comes first. */
export interface QueueEntry {
  name: string;
  rank: number;
  at: number;
}

/** The number of a kind that lives in a workspace. Its type says what that kind's bodies hold. */
export type RecordKind<Content extends object = object> = Kind & { readonly content?: Content };

export type Content<K extends RecordKind = RecordKind> = NonNullable<K["content"]>;

/** What the fold needs of one change to a record: header facts only, so erasing a body never changes the outcome. */
export interface VersionHeader {
  id: FrameId;
  action: Action;
  parents: readonly FrameId[];
  time: number;
  /** True if a version that is not in the list is known to supersede this one. */
  superseded?: boolean;
}

export interface Fold<V extends VersionHeader> {
  /** For good: no later version can bring the record back. Never true of a document. */
  forgotten: boolean;
  /** Versions that nothing supersedes, appends among them, latest first. Empty once forgotten. */
  heads: V[];
  /** The heads that are puts and were not purged, latest first. Several are a conflict. */
  puts: V[];
  /** The heads that are appends and were not purged, earliest first. */
  appends: V[];
  /** Every purge. A later write to a document names them all as parents. */
  purges: V[];
}
