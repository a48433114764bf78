import { LIMITS } from "../../limits.js";
import { type Parcel, parcelBytes } from "../../log/frame.js";
import type { Body, BodyRef, Cursor, LogEntry, LogHead, PeerCursor } from "../../log/port.js";
import type { Fingerprint, FrameId, Position, Workspace } from "../../names.js";
import type { Roster } from "../../roster/roster.js";
import { startOf } from "./cursor.js";
import { type Batch, type Mark, toWire } from "./messages.js";
import type { PeerPair } from "./receiving.js";

/** What one message may still carry, over all its workspaces. It bounds memory and how long a receiver is busy. */
export class MessageBudget {
  entries: number = LIMITS.batchEntries;
  frames: number = LIMITS.batchFrames;
  changes: number = LIMITS.batchChanges;
  bytes: number;

  /** `wantedBytes` is what the dialer finds that the link can carry. */
  constructor(wantedBytes: number = LIMITS.batchBytes) {
    this.bytes = Math.min(wantedBytes, LIMITS.batchBytes);
  }

  isSpent(): boolean {
    return this.entries <= 0 || this.frames <= 0 || this.bytes <= 0 || this.changes <= 0;
  }

  spend(parcel: Parcel): void {
    this.frames--;
    this.bytes -= parcelBytes(parcel);
    this.changes -= parcel.bodies.length;
  }
}

/** True if the frame came from the peer, or from a node that the peer also links to. */
export function isProbablyHeld({ self, peer }: PeerPair, peerLinks: readonly Fingerprint[], entry: LogEntry): boolean {
  const isNearPeer = (node: Fingerprint | null): boolean =>
    node !== null && node !== self && (node === peer || peerLinks.includes(node));
  return isNearPeer(entry.source) || isNearPeer(entry.signer);
}

export function cursorsToOffer(cursors: readonly PeerCursor[]): Map<Workspace, Cursor[]> {
  const offered = new Map<Workspace, Cursor[]>();
  for (const { workspace, logId, position, chain } of cursors) {
    const earlier = offered.get(workspace) ?? [];
    if (earlier.length < LIMITS.cursorsOffered) offered.set(workspace, [...earlier, { logId, position, chain }]);
  }
  return offered;
}

/**
 * Where to resume sending, given the peer's cursors on this log. `head` must have been read after they arrived.
 * A cursor past the end, or on another chain, means that this node's history was replaced by a restore, a clone or
 * tampering. Only then does the log take a new id, which every peer reads from the start.
 */
export async function resumePoint(
  pair: PeerPair,
  workspace: Workspace,
  head: LogHead | undefined,
  theirs: readonly Cursor[],
): Promise<{ head: LogHead; from: Cursor } | undefined> {
  const { log, self, peer } = pair;
  if (!head) return undefined;
  const cursor = theirs.find(({ logId }) => logId === head.logId);
  if (!cursor) return { head, from: startOf(head.logId) };
  const chain = cursor.position === head.position ? head.chain : await log.chainAt(workspace, cursor.position);
  if (chain === cursor.chain) return { head, from: cursor };

  // The mark comes first: a crash between the two must not leave a renewed log that counts toward fresh reads.
  await log.noteHistoryChanged({ workspace, node: self, seenBy: peer });
  await log.renewLogId(workspace, head.logId);
  const [renewed] = await log.heads([workspace]);
  return renewed && { head: renewed, from: startOf(renewed.logId) };
}

/** A peer has read a log that this node does not have at all: it was lost with an old copy of the home. */
export async function noticeLostLog(pair: PeerPair, workspace: Workspace, theirs: readonly Cursor[]): Promise<void> {
  if (theirs.length > 0) await pair.log.noteHistoryChanged({ workspace, node: pair.self, seenBy: pair.peer });
}

export interface BatchSelection {
  workspace: Workspace;
  after: Cursor;
  entries: readonly LogEntry[];
  peerLinks: readonly Fingerprint[];
  lacks: readonly FrameId[];
}

/** The entries that one message could carry. Ids are cheap, so only a run of them is worth reading past the first page. */
export async function entriesToSend(
  pair: PeerPair,
  selection: Omit<BatchSelection, "entries" | "after">,
  after: Position,
  budget: MessageBudget,
): Promise<LogEntry[]> {
  const pageSize = Math.min(budget.entries, LIMITS.batchFrames);
  const page = await pair.log.entries(selection.workspace, after, pageSize);
  const areIds =
    selection.lacks.length === 0 && page.every((entry) => isProbablyHeld(pair, selection.peerLinks, entry));
  return areIds && page.length === pageSize ? pair.log.entries(selection.workspace, after, budget.entries) : page;
}

/** As many of the entries as the budget lets through, each whole or as its id. */
export async function batchOf(
  pair: PeerPair,
  selection: BatchSelection,
  budget: MessageBudget,
): Promise<Batch | undefined> {
  if (budget.isSpent()) return undefined;
  const lacks = new Set(selection.lacks);
  const mesh = selection.peerLinks.includes(pair.self) ? pair.mesh : undefined;
  const sent = mesh?.sentUpTo(pair.peer, selection.after.logId) ?? 0;
  const wanted = selection.entries.filter(
    (entry) => lacks.has(entry.id) || (entry.position > sent && !isProbablyHeld(pair, selection.peerLinks, entry)),
  );
  const whole = new Set(wanted.map((entry) => entry.id));
  const ids = [...whole].slice(0, budget.frames);
  const parcels = ids.length > 0 ? await pair.log.parcels(selection.workspace, ids, budget.bytes) : [];
  const byId = new Map(parcels.map((parcel) => [parcel.frame.id, parcel]));

  const entries: Batch["entries"] = [];
  for (const { id } of selection.entries) {
    const parcel = byId.get(id);
    if (budget.isSpent() || (whole.has(id) && !parcel)) break;
    budget.entries--;
    if (parcel) budget.spend(parcel);
    else budget.bytes -= id.length;
    entries.push(parcel ? toWire(parcel) : id);
  }
  mesh?.noteSent(pair.peer, selection.after.logId, selection.after.position + entries.length);
  return entries.length > 0 ? { after: selection.after, entries } : undefined;
}

/** Those of the bodies that a peer asked for which this node has. */
export async function bodiesFor(
  pair: PeerPair,
  workspace: Workspace,
  wants: readonly BodyRef[],
  budget: MessageBudget,
): Promise<Body[]> {
  const bodies: Body[] = [];
  for (const frame of new Set(wants.map((want) => want.frame))) {
    if (budget.bytes <= 0) break;
    const [parcel] = await pair.log.parcels(workspace, [frame], 0);
    for (const { index } of wants.filter((want) => want.frame === frame)) {
      const bytes = parcel?.bodies[index];
      if (!bytes || budget.bytes <= 0) continue;
      budget.bytes -= bytes.length;
      bodies.push({ frame, index, bytes });
    }
  }
  return bodies;
}

/** A workspace passes between two nodes only if both grants cover it. */
export function isShared(
  roster: Roster,
  { self, peer }: Pick<PeerPair, "self" | "peer">,
  workspace: Workspace,
): boolean {
  return roster.mayRead(self, workspace) && roster.mayRead(peer, workspace);
}

export function markOf({ workspace, logId, position }: LogHead): Mark {
  return { workspace, logId, position };
}
