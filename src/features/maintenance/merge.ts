import type { Database } from "better-sqlite3";
import { soundBodies } from "../../log/body.js";
import { retire, storeBody } from "../../log/body-tables.js";
import { isWellSigned, type Parcel } from "../../log/frame.js";
import { type SqliteFrames, type StoredFrame, slotOf } from "../../log/sqlite-frames.js";
import { isSystemLog, type Workspace } from "../../names.js";
import { isPurged } from "../../records/fold.js";
import { isRecordKind } from "../../records/kinds.js";
import type { Membership } from "../../roster/membership.js";
import { writeInSlices } from "../../store/pace.js";
import { markUnsettled } from "../../store/settings.js";
import { objectionTo } from "../../sync/protocol/admission.js";
import { Copy } from "./copy.js";
import { type ExpiryParts, wantAgain } from "./expired.js";

export interface MergeParts extends ExpiryParts {
  frames: SqliteFrames;
  membership: Membership;
}

export interface Merged {
  /** Frames that this node did not have. */
  frames: number;
  /** Bodies of frames that it had, which were missing or collected. */
  bodies: number;
  /** Frames and bodies that were unreadable, or failed their hash or signature. */
  damaged: number;
  /** Sound frames that no grant of this fleet covers, in a workspace that is shared. */
  refused: number;
  /** Workspaces that now stay on this node, because no grant of this fleet covers what came into them. */
  keptLocal: string[];
}

export interface MergeOptions {
  /** Leaves out every frame that no grant covers, rather than making its workspace local. */
  refusesForeign?: boolean;
}

class Merge {
  readonly merged: Merged = { frames: 0, bodies: 0, damaged: 0, refused: 0, keptLocal: [] };
  private readonly hadFrames: ReadonlySet<Workspace>;

  constructor(
    private readonly parts: MergeParts,
    private readonly options: MergeOptions,
  ) {
    this.hadFrames = new Set(parts.frames.logs().flatMap((row) => (row.position > 0 ? row.workspace : [])));
  }

  /** A workspace that was local in the copy stays so, unless this node has shared it since. */
  keepLocal(workspaces: readonly Workspace[]): void {
    for (const workspace of workspaces) {
      if (!isSystemLog(workspace) && !this.hadFrames.has(workspace)) this.parts.frames.setLocal(workspace, true);
    }
  }

  takeRosterEntry(parcel: Parcel): void {
    const roster = this.parts.membership.roster();
    if (objectionTo(parcel, roster.log, roster)) this.merged.damaged++;
    else this.merged.frames += this.parts.frames.append(roster.log, [parcel], null).length;
  }

  take(found: Parcel): void {
    const { frames } = this.parts;
    const { frame } = found;
    const bodies = soundBodies(found);
    this.merged.damaged += found.bodies.filter((body, index) => body && !bodies[index]).length;
    const head = frames.logOf(frame.workspace);
    const held = head && frames.byId(head.log, frame.id);
    if (held) {
      for (const [index, body] of bodies.entries()) if (body && !held.bodies[index]) this.putBack(held, index, body);
    } else if (!isWellSigned(frame)) this.merged.damaged++;
    else if (!head?.local && !this.mayHold({ frame, bodies })) this.merged.refused++;
    else this.merged.frames += frames.append(frame.workspace, [{ frame, bodies }], null).length;
  }

  /** A frame that peers would refuse must never enter a log that they read: it would stop their sync for good. */
  private mayHold({ frame }: Parcel): boolean {
    const roster = this.parts.membership.roster();
    if (roster.covers(frame)) return true;
    if (this.options.refusesForeign || (this.hadFrames.has(frame.workspace) && roster.members().length > 1))
      return false;
    this.parts.frames.setLocal(frame.workspace, true);
    this.merged.keptLocal.push(frame.workspace);
    return true;
  }

  /** A collected body comes back for a new window, which undoes a collection. A purged one never does. */
  private putBack(held: StoredFrame, index: number, body: Buffer): void {
    const { store, frames, records, clock } = this.parts;
    const change = held.frame.header?.changes[index];
    if (!change || !isRecordKind(change.kind)) return;
    const record = records.find(held.frame.workspace, change.record, change.kind);
    const slot = slotOf(held.seq, index);
    if (record?.puts.some((put) => put.slot === slot && put.expiredAt != null)) wantAgain(this.parts, record, slot);
    if (frames.fill(held, index, body)) {
      this.merged.bodies++;
      return;
    }
    if (!record || isPurged(record.kind, { ...change, id: held.frame.id, time: 0 }, record.purges)) return;
    storeBody(store, slot, body);
    retire(store, slot, clock.now());
    frames.onFolded([held]);
    this.merged.bodies++;
  }
}

/**
 * Adds the frames of another database to this node's logs, checked as a peer's would be. It is a union, so later
 * forgets, purges and revocations hold, and running it again after a crash finishes it.
 */
export async function mergeDatabase(parts: MergeParts, source: Database, options: MergeOptions = {}): Promise<Merged> {
  const { store, clock, membership } = parts;
  const copy = new Copy(source);
  const merge = new Merge(parts, options);
  store.write(() => {
    markUnsettled(store, clock.now());
    merge.keepLocal(copy.localWorkspaces());
    for (const workspace of copy.personalWorkspaces()) {
      if (!membership.isInFleet(workspace)) membership.keepPersonal(workspace);
    }
  });
  const takeAll = (parcels: Iterator<Parcel | undefined>, take: (parcel: Parcel) => void): Promise<void> =>
    writeInSlices(parts, () => {
      const { done, value } = parcels.next();
      if (value) take(value);
      return !done;
    });
  // The roster comes first: a node's frames from before it joined rest on a later grant.
  await takeAll(copy.parcelsIn(membership.roster().log).values(), (parcel) => merge.takeRosterEntry(parcel));
  await takeAll(copy.parcels(), (parcel) => {
    if (!isSystemLog(parcel.frame.workspace)) merge.take(parcel);
  });
  return { ...merge.merged, damaged: merge.merged.damaged + copy.unreadable };
}
