import type { Chain, Fingerprint, FrameId, LogId, Position, Workspace } from "../names.js";
import type { Parcel } from "./frame.js";

/** A place in one history of a log. A log's head and a reader's cursor are both one. */
export interface Cursor {
  logId: LogId;
  position: Position;
  chain: Chain;
}

export interface LogHead extends Cursor {
  workspace: Workspace;
}

export interface PeerCursor extends Cursor {
  workspace: Workspace;
}

export interface LogEntry {
  position: Position;
  id: FrameId;
  signer: Fingerprint;
  /** The peer that delivered it; null if it was written here. */
  source: Fingerprint | null;
}

export interface BodyRef {
  frame: FrameId;
  index: number;
}

export interface Body extends BodyRef {
  bytes: Buffer;
}

/** A live version of a memory whose body a node collected, because it had expired. */
export interface ExpiredBody extends BodyRef {
  expiresAt: number;
}

export interface Delivery {
  workspace: Workspace;
  /** Already checked. Frames that the log holds are passed over. */
  parcels: readonly Parcel[];
  /**
   * The sending peer, and where its log has now been read to. The cursor never moves backwards. It stays put if it has
   * fallen behind `was`, where the receiver found it: a restore or a reseed came in between.
   */
  from?: { peer: Fingerprint; cursor: Cursor; was?: Position } | undefined;
}

/**
 * What sync needs of storage. Local workspaces do not exist as far as this port can tell.
 * test/support/log-contract.ts is the suite that every adapter passes.
 */
export interface FrameLog {
  /** Of the named workspaces that have a log, or of all. */
  heads(workspaces?: readonly Workspace[]): Promise<LogHead[]>;
  /** Workspaces that never leave this node, and into which no peer may write. */
  localWorkspaces(): Promise<Workspace[]>;
  /** Undefined past the end. */
  chainAt(workspace: Workspace, position: Position): Promise<Chain | undefined>;
  /** In order and without gaps. */
  entries(workspace: Workspace, after: Position, limit: number): Promise<LogEntry[]>;
  /** In the order asked. It stops early, after at least one, once it has read `maxBytes`. */
  parcels(workspace: Workspace, ids: readonly FrameId[], maxBytes: number): Promise<Parcel[]>;
  /** Those of `ids` that the log does not hold. */
  lacking(workspace: Workspace, ids: readonly FrameId[]): Promise<FrameId[]>;

  /** Stores the frames durably, and moves the cursor in the same transaction as the last. Returns how many were new. */
  append(delivery: Delivery): Promise<number>;
  /** For the named workspaces or all; within a workspace, the log id that was seen last comes first. */
  cursors(peer: Fingerprint, workspaces?: readonly Workspace[]): Promise<PeerCursor[]>;

  /** Gives the log a new id, if it still has `replaced`. True if it did. */
  renewLogId(workspace: Workspace, replaced: LogId): Promise<boolean>;
  /** Records a `history_changed` event: the history of `node`, which may be this one, is not what `seenBy` had read. */
  noteHistoryChanged(change: { workspace: Workspace; node: Fingerprint; seenBy: Fingerprint }): Promise<void>;

  /** Some of the live versions that have no body here. Repeated calls reach them all. */
  missingBodies(workspace: Workspace, limit: number): Promise<BodyRef[]>;
  /** Stores those that are missing and match their hash. Returns how many. */
  fillBodies(workspace: Workspace, bodies: readonly Body[]): Promise<number>;
  /** Those of `refs` that were collected here as expired. */
  expiredAmong(workspace: Workspace, refs: readonly BodyRef[]): Promise<ExpiredBody[]>;
  /** Stops missing those that are missing and have expired by this node's clock too. Returns how many. */
  noteExpired(workspace: Workspace, bodies: readonly ExpiredBody[]): Promise<number>;

  /** Calls back soon after a log grows, by any process. Only a hint: calls may be lost or repeated. */
  watch(listener: (workspace: Workspace) => void): () => void;
}
