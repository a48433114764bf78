import type { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { type Frame, type Parcel, wellSignedAmong } from "../../log/frame.js";
import type { Cursor, FrameLog } from "../../log/port.js";
import { type Fingerprint, type FrameId, isSystemLog, type Workspace } from "../../names.js";
import type { Roster } from "../../roster/roster.js";
import { damaged, objectionTo } from "./admission.js";
import { advance, cursorOf, startOf } from "./cursor.js";
import type { Mesh } from "./mesh.js";
import { type Batch, fromWire, type Part } from "./messages.js";
import type { ReceiveResult } from "./receive-result.js";

/** This node, its log, and the peer in one exchange. Dialer and listener do the same things, with the roles swapped. */
export interface PeerPair {
  log: FrameLog;
  self: Fingerprint;
  peer: Fingerprint;
  mesh?: Mesh | undefined;
}

type Entry = FrameId | Parcel | undefined;

/** A stretch of a batch, and the frames in it that are new here. */
interface Piece {
  entries: Entry[];
  fresh: Frame[];
  changes: number;
}

/** A batch is checked and stored a piece at a time, so that none of it holds the event loop for long. */
function piecesOf(entries: readonly Entry[], lacking: ReadonlySet<FrameId>): Piece[] {
  let piece: Piece = { entries: [], fresh: [], changes: 0 };
  const pieces = [piece];
  for (const entry of entries) {
    if (piece.fresh.length >= LIMITS.pieceFrames || piece.changes >= LIMITS.pieceChanges) {
      piece = { entries: [], fresh: [], changes: 0 };
      pieces.push(piece);
    }
    piece.entries.push(entry);
    if (typeof entry !== "object" || !lacking.has(entry.frame.id)) continue;
    piece.fresh.push(entry.frame);
    piece.changes += entry.bodies.length;
  }
  return pieces;
}

interface Checked {
  /** The longest start of the piece that is held or can be stored: nothing is ever skipped. */
  ids: FrameId[];
  parcels: Parcel[];
  fault?: FleetmemError | undefined;
}

function check(piece: Piece, signed: Set<Frame>, lacking: Set<FrameId>, workspace: Workspace, roster: Roster): Checked {
  const checked: Checked = { ids: [], parcels: [] };
  for (const entry of piece.entries) {
    if (!entry) return { ...checked, fault: damaged(workspace, "a frame is malformed") };
    const id = typeof entry === "string" ? entry : entry.frame.id;
    if (lacking.has(id)) {
      if (typeof entry === "string") break;
      const fault = objectionTo(entry, workspace, roster, signed.has(entry.frame));
      if (fault) return { ...checked, fault };
      if (isSystemLog(workspace)) roster.add(entry);
      checked.parcels.push(entry);
    }
    checked.ids.push(id);
  }
  return checked;
}

async function receiveBatch(
  pair: PeerPair,
  workspace: Workspace,
  batch: Batch,
  known: Roster,
): Promise<Omit<ReceiveResult, "filled">> {
  const { log, peer } = pair;
  const cursors = await log.cursors(peer, [workspace]);
  const found = cursors.find((cursor) => cursor.logId === batch.after.logId);
  const cursor: Cursor = found ?? startOf(batch.after.logId);
  // The cursor goes back with the answer, so the sender resumes from it or sees that its history was replaced.
  if (batch.after.position > cursor.position) return { stored: 0, lacks: [] };

  const entries = batch.entries.map((entry) => (typeof entry === "string" ? entry : fromWire(entry)));
  const named = entries.flatMap((entry) => (typeof entry === "string" ? entry : (entry?.frame.id ?? [])));
  const lacking = new Set(await log.lacking(workspace, named));
  // A roster frame may rest on a grant earlier in the same batch.
  const roster = isSystemLog(workspace) ? known.copy() : known;
  const accepted: FrameId[] = [];
  let moved = cursor;
  let stored = 0;
  const pieces = piecesOf(entries, lacking);
  let checking = wellSignedAmong(pieces[0]?.fresh ?? []);
  for (const [index, piece] of pieces.entries()) {
    const signed = await checking;
    // Other threads check the next piece while this one is stored.
    checking = wellSignedAmong(pieces[index + 1]?.fresh ?? []);
    const { ids, parcels, fault } = check(piece, signed, lacking, workspace, roster);
    const was = moved.position;
    accepted.push(...ids);
    // Once the cursor has moved, it stands at the end of the last piece.
    const next = moved === cursor ? advance(cursor, batch.after, accepted) : advance(moved, moved, ids);
    if (typeof next === "string") return { stored, lacks: [] };
    moved = next;

    const isNewHistory = index === 0 && !found && cursors.length > 0;
    if (isNewHistory) await log.noteHistoryChanged({ workspace, node: peer, seenBy: pair.self });
    if (parcels.length > 0 || moved !== cursors[0]) {
      stored += await log.append({ workspace, parcels, from: { peer, cursor: cursorOf(moved), was } });
    }
    if (fault) return { stored, lacks: [], fault };
    if (ids.length < piece.entries.length) break;
  }
  // Whole frames behind a stop were not stored, and are lacking as well.
  for (const id of accepted) lacking.delete(id);
  return { stored, lacks: [...lacking] };
}

/** Stores what a peer sent for one workspace. */
export async function receive(
  pair: PeerPair,
  { workspace, batch, bodies, expired }: Part,
  roster: Roster,
): Promise<ReceiveResult> {
  const received = batch ? await receiveBatch(pair, workspace, batch, roster) : { stored: 0, lacks: [] };
  const filled = bodies?.length ? await pair.log.fillBodies(workspace, bodies) : 0;
  return { ...received, filled: filled + (expired?.length ? await pair.log.noteExpired(workspace, expired) : 0) };
}
