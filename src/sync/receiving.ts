import type { FleetmemError } from "../errors.js";
import type { Roster } from "../fleet/roster.js";
import { checkSignatures, type Parcel } from "../log/frame.js";
import type { Cursor, FrameLog } from "../log/port.js";
import { type Fingerprint, type FrameId, isSystemLog, type Workspace } from "../names.js";
import { damaged, objectionTo } from "./admission.js";
import { advance, startOf } from "./cursor.js";
import type { Mesh } from "./mesh.js";
import { type Batch, fromWire, type Part } from "./messages.js";

/** One end of an exchange. Dialer and listener do the same things, with the roles swapped. */
export interface Side {
  log: FrameLog;
  self: Fingerprint;
  peer: Fingerprint;
  mesh?: Mesh | undefined;
}

export interface Intake {
  /** How many frames were new. */
  stored: number;
  /** How many missing bodies were filled in. */
  filled: number;
  /** Frames that came as ids and are not here. The cursor has stopped before the first. */
  lacks: FrameId[];
  /** A frame failed its hash, signature or grant. The cursor has stopped before it. */
  fault?: FleetmemError | undefined;
}

interface Checked {
  /** The longest start of the batch that is held or can be stored: nothing is ever skipped. */
  ids: FrameId[];
  parcels: Parcel[];
  fault?: FleetmemError | undefined;
}

async function check(
  entries: readonly (FrameId | Parcel | undefined)[],
  lacking: Set<FrameId>,
  workspace: Workspace,
  known: Roster,
): Promise<Checked> {
  const fresh = entries.flatMap((entry) =>
    typeof entry === "object" && lacking.has(entry.frame.id) ? entry.frame : [],
  );
  const verdicts = await checkSignatures(fresh);
  const signed = new Set(fresh.filter((_, index) => verdicts[index]));
  // A roster frame may rest on a grant earlier in the same batch.
  const roster = isSystemLog(workspace) ? known.copy() : known;
  const checked: Checked = { ids: [], parcels: [] };
  for (const entry of entries) {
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
  side: Side,
  workspace: Workspace,
  batch: Batch,
  roster: Roster,
): Promise<Omit<Intake, "filled">> {
  const { log, peer } = side;
  const cursors = await log.cursors(peer, [workspace]);
  const known = cursors.find((cursor) => cursor.logId === batch.after.logId);
  const cursor: Cursor = known ?? startOf(batch.after.logId);
  // The cursor goes back with the answer, so the sender resumes from it or sees that its history was replaced.
  if (batch.after.position > cursor.position) return { stored: 0, lacks: [] };

  const entries = batch.entries.map((entry) => (typeof entry === "string" ? entry : fromWire(entry)));
  const named = entries.flatMap((entry) => (typeof entry === "string" ? entry : (entry?.frame.id ?? [])));
  const lacking = new Set(await log.lacking(workspace, named));
  const { ids, parcels, fault } = await check(entries, lacking, workspace, roster);
  const moved = advance(cursor, batch.after, ids);
  if (typeof moved === "string") return { stored: 0, lacks: [] };

  if (!known && cursors.length > 0) await log.noteHistoryChanged({ workspace, node: peer, seenBy: side.self });
  const { logId, position, chain } = moved;
  const isNews = parcels.length > 0 || moved !== cursors[0];
  const stored = isNews
    ? await log.append({ workspace, parcels, from: { peer, cursor: { logId, position, chain }, was: cursor.position } })
    : 0;
  // Whole frames behind the stop were not stored, and are lacking as well.
  const accepted = new Set(ids);
  return { stored, lacks: fault ? [] : [...lacking].filter((id) => !accepted.has(id)), fault };
}

/** Stores what a peer sent for one workspace. */
export async function receive(side: Side, { workspace, batch, bodies }: Part, roster: Roster): Promise<Intake> {
  const intake = batch ? await receiveBatch(side, workspace, batch, roster) : { stored: 0, lacks: [] };
  return { ...intake, filled: bodies?.length ? await side.log.fillBodies(workspace, bodies) : 0 };
}
