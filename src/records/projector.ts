import { invariant } from "../errors.js";
import { eraseBody, notePurge, retire, stopWanting, unmarkExpired, wantBody } from "../log/body-tables.js";
import type { Parcel } from "../log/frame.js";
import { ACTION, type Change, carriesBody, type Header, KIND } from "../log/header.js";
import { type Projector, type StoredFrame, slotOf } from "../log/sqlite-frames.js";
import { isSystemLog } from "../names.js";
import { setting } from "../store/settings.js";
import type { Store } from "../store/store.js";
import { readContent } from "./content.js";
import { digestTerm } from "./digest.js";
import { isPurged, supersedes } from "./fold.js";
import { foldableChanges, isRecordKind, listedKindOf } from "./kinds.js";
import type { Listing, RecordRow, RecordState, Version } from "./model.js";
import { listingOf, stateOf } from "./record.js";
import type { Records } from "./records.js";
import * as tables from "./tables.js";
import { type RecordView, updateView, type ViewEntry, viewEntryOf } from "./view.js";

/** The frames of one transaction. A record that many of them change is taken out of the views and put back once. */
interface Run {
  tally: tables.TallyChange;
  open: Map<string, { row: RecordRow; standing: Version[]; named: Set<string> | undefined }>;
  /** What the further views lose and get at the end, by ref. */
  leaving: Map<number, ViewEntry>;
  entering: Map<number, ViewEntry>;
  /** The same for records that a rebuild has yet to reach. Only the views that stay whole get them. */
  unreached: Map<number, ViewEntry>;
  /** Records past this ref are left out of the further views: a rebuild has yet to reach them. */
  indexedTo: number;
}

/** What `Records.standingVersions` would load, give or take a delete that no longer matters. */
function isStanding({ superseded, action }: Version): boolean {
  return !superseded || !carriesBody(action);
}

/** True if this release cannot read a frame's header, or one of the bodies that it has. */
export function isUnread({ frame, bodies }: Parcel): boolean {
  const isMalformed = ({ kind }: Change, index: number): boolean => {
    const body = bodies[index];
    return Boolean(body && !readContent(kind, body));
  };
  return foldableChanges(frame.header)?.some(isMalformed) ?? true;
}

export function isEarlier(version: Version, row: RecordRow): boolean {
  if (version.time !== row.born) return version.time < row.born;
  return `${version.agent}\n${version.session}` < `${row.agent}\n${row.session}`;
}

function isPlainAppend(row: RecordRow, version: Version): boolean {
  const { action, hasBody, superseded } = version;
  return action === ACTION.append && hasBody && !superseded && !isEarlier(version, row);
}

/** Applies each stored frame to the views. The rules are in fold.ts; this file only keeps the tables true to them. */
export class RecordProjector implements Projector {
  constructor(
    private readonly store: Store,
    private readonly records: Records,
    private readonly views: readonly RecordView[],
  ) {}

  fold(...frames: StoredFrame[]): void {
    const [first] = frames;
    if (!first || isSystemLog(first.frame.workspace)) return;
    const run = this.begin();
    const ids = frames.flatMap(({ frame }) => frame.header?.changes.map(({ record }) => record) ?? []);
    // Bulk work brings mostly new records, and one question spares a lookup for each.
    const held = ids.length > 1 ? this.records.heldAmong(first.log, ids) : new Set(ids);
    for (const stored of frames) {
      const { header } = stored.frame;
      const changes = foldableChanges(header);
      if (!header || !changes) tables.setUnread(this.store, stored.seq, true);
      else
        for (const [index, change] of changes.entries()) {
          this.apply(stored, change, this.versionOf(stored, header, change, index), held.has(change.record), run);
          held.add(change.record);
        }
    }
    this.finish(first.log, run);
  }

  fill(stored: StoredFrame, index: number, insert: () => void): void {
    const change = stored.frame.header?.changes[index];
    const row = change && isRecordKind(change.kind) && this.records.row(stored.log, change.record, change.kind);
    invariant(row, "a missing body belongs to a folded record");
    const after = this.changeBodies(row, insert);
    if (after.heads.some((head) => head.hasBody && !head.content && head.id === stored.frame.id))
      tables.setUnread(this.store, stored.seq, true);
  }

  /** Keeps the views true while `change` stores or erases bodies of the record. Returns its new state. */
  changeBodies(row: RecordRow, change: () => void): RecordState {
    const run = this.begin();
    this.withdraw(this.records.state(row), run);
    change();
    const after = this.records.state(row);
    this.publish(after, run);
    this.finish(row.log, run);
    return after;
  }

  /** Takes unchanged records through the views again, for what this release derives and an earlier one did not. */
  refresh(rows: readonly RecordRow[]): void {
    const run = this.begin();
    for (const record of rows.map((row) => this.records.state(row))) {
      this.withdraw(record, run);
      this.publish(record, run);
    }
    this.updateViews(run);
  }

  private begin(): Run {
    const indexedTo = setting(this.store, "rebuilding")?.indexedTo ?? Infinity;
    const tally = { memories: 0, conflicts: 0, sum: 0n };
    return { tally, open: new Map(), leaving: new Map(), entering: new Map(), unreached: new Map(), indexedTo };
  }

  private finish(log: number, run: Run): void {
    for (const { row, standing } of run.open.values()) this.publish(stateOf(row, standing), run);
    this.updateViews(run);
    tables.addToTally(this.store, log, run.tally);
  }

  private updateViews(run: Run): void {
    for (const view of this.views) updateView(view, run.leaving, run.entering);
    if (run.unreached.size > 0) for (const view of this.views) if (view.reset) view.add([...run.unreached.values()]);
  }

  private versionOf(stored: StoredFrame, header: Header, change: Change, index: number): Version {
    const body = stored.bodies[index];
    const content = body ? readContent(change.kind, body) : undefined;
    // The header is folded all the same: a node that has collected the body must reach the same state.
    if (body && !content) tables.setUnread(this.store, stored.seq, true);
    return {
      id: stored.frame.id,
      slot: slotOf(stored.seq, index),
      action: change.action,
      parents: change.parents,
      time: header.time + index,
      agent: header.agent,
      session: header.session,
      signer: stored.frame.signer,
      owner: change.owner,
      hasBody: Boolean(body),
      content,
      superseded: false,
    };
  }

  private apply(stored: StoredFrame, change: Change, version: Version, mayExist: boolean, run: Run): void {
    const { open } = run;
    const name = change.record + change.kind;
    const opened = mayExist ? open.get(name) : undefined;
    const known = opened?.row ?? (mayExist ? this.records.row(stored.log, change.record, change.kind) : undefined);
    if (opened) opened.named ??= this.namedParents(opened.row);
    if (known) version.superseded = opened?.named?.has(version.id) ?? this.isNamedAsParent(known, version);
    if (supersedes(version.action)) for (const parent of version.parents) opened?.named?.add(parent);
    // An append settles nothing, so a run of them is folded once, at its end.
    if (opened && isPlainAppend(opened.row, version)) {
      opened.standing.push(version);
      tables.saveVersion(this.store, opened.row.ref, version);
      return;
    }
    const standing = opened?.standing.filter(isStanding) ?? (known ? this.records.standingVersions(known) : []);
    if (known && !opened) this.withdraw(stateOf(known, standing), run);
    const row: RecordRow =
      known && !isEarlier(version, known)
        ? known
        : {
            ref: known?.ref ?? 0,
            log: stored.log,
            workspace: stored.frame.workspace,
            id: change.record,
            kind: change.kind,
            born: version.time,
            agent: version.agent,
            session: version.session,
          };
    const versions = [...standing, version];
    const after = stateOf(row, versions);
    // A new record needs its ref, and a purge erases bodies that the versions at hand still hold.
    if (known && after.purges.length === 0) open.set(name, { row, standing: versions, named: opened?.named });
    else {
      if (opened) open.delete(name);
      this.publish(after, run);
    }

    tables.saveVersion(this.store, after.ref, version);
    // The usual case: a new record with its body leaves nothing to settle.
    if (!known && after.shown?.hasBody) return;
    const parents = new Set(supersedes(version.action) ? version.parents : []);
    for (const parent of standing.filter(({ id }) => parents.has(id))) {
      parent.superseded = true;
      tables.setSuperseded(this.store, after.ref, parent.slot, true);
    }
    this.settleBodies(stored, after, standing, version);
  }

  /** True if a version that arrived earlier supersedes this one. */
  private isNamedAsParent(row: RecordRow, version: Version): boolean {
    const query = `SELECT 1 FROM versions WHERE ref = ? AND action <> ${ACTION.append} AND instr(parents, ?)`;
    return this.store.sql(query).get(row.ref, version.id) !== undefined;
  }

  /** The same for all versions at once, which pays from a record's second version in a run. */
  private namedParents(row: RecordRow): Set<string> {
    const query = `SELECT group_concat(parents) FROM versions WHERE ref = ? AND action <> ${ACTION.append}`;
    return new Set(this.store.values<[string | null]>(query).get(row.ref)?.[0]?.split(","));
  }

  /** Notes which bodies are wanted and which have stopped being live, and erases those that a purge covers. */
  private settleBodies(stored: StoredFrame, after: RecordState, standing: readonly Version[], added: Version): void {
    const live = new Set([...after.puts, ...after.appends]);
    if (live.has(added) && !added.hasBody) wantBody(this.store, added.slot, stored.log);
    for (const { slot, hasBody, time, expiredAt } of [...standing, added].filter((version) => !live.has(version))) {
      if (hasBody) retire(this.store, slot, stored.storedAt, [time, added.time]);
      else if (expiredAt != null) unmarkExpired(this.store, slot);
      else stopWanting(this.store, slot);
    }
    if (after.purges.length === 0) return;

    const isPurge = added.action === ACTION.purge;
    const candidates = isPurge ? this.records.history(after) : [added];
    const purged = candidates.filter((version) => version.hasBody && isPurged(after.kind, version, after.purges));
    for (const { slot } of purged) eraseBody(this.store, slot);
    // Even with nothing left in the tables, a snapshot may still hold the text.
    if (isPurge || purged.length > 0) notePurge(this.store, stored.log, after.id);
  }

  /** Takes a record's old state out of the tally, the tags, the replacements, the queues and the further views. */
  private withdraw(record: RecordState, run: Run): void {
    const listing = listingOf(record);
    count(record, listing, run.tally, -1);
    if (!listing) return;
    tables.removeTags(this.store, record, listing.tags);
    if (listing.replaces.length > 0) tables.removeReplacements(this.store, record.ref);
    if (listing.queues.length > 0) tables.removeFromQueues(this.store, record.ref);
    if (!listedKindOf(record.kind) || run.entering.delete(record.ref) || run.unreached.delete(record.ref)) return;
    if (isReached(record, run)) run.leaving.set(record.ref, viewEntryOf(record, listing));
    else for (const view of this.views) if (view.reset) view.remove(viewEntryOf(record, listing));
  }

  /** Writes a record's new state. A new record, whose `ref` is 0, gets its number here. */
  private publish(record: RecordState, run: Run): void {
    const listing = listingOf(record);
    count(record, listing, run.tally, 1);
    const columns = tables.columnsOf(record, listing);
    const isNew = record.ref === 0;
    if (isNew) record.ref = tables.insertRecord(this.store, record, columns);
    else tables.updateRecord(this.store, record.ref, columns);
    if (!listing) return;
    tables.addTags(this.store, record, listing.tags);
    tables.addReplacements(this.store, record, listing.replaces);
    tables.addToQueues(this.store, record, listing.queues);
    if (!listedKindOf(record.kind)) return;
    const entry = viewEntryOf(record, listing);
    (isReached(record, run) ? run.entering : run.unreached).set(record.ref, entry);
    if (isNew && isReached(record, run)) for (const view of this.views) view.expect?.(entry);
  }
}

function isReached({ ref }: RecordRow, { indexedTo }: Run): boolean {
  return ref <= indexedTo;
}

function count(record: RecordState, listing: Listing | undefined, tally: tables.TallyChange, sign: 1 | -1): void {
  if (listing && record.kind === KIND.memory) tally.memories += sign;
  if (record.conflicts.length > 0) tally.conflicts += sign;
  const term = digestTerm(record.id, record.kind, record);
  tally.sum += sign > 0 ? term : -term;
}
