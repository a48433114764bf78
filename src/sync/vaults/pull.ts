// Brings what is new in a vault into the log, and the inventory up to date with the vault's files.
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { storable } from "../../log/body.js";
import { wellSignedAmong } from "../../log/frame.js";
import { appendInSlices } from "../../log/slices.js";
import { SLOTS_PER_FRAME, slotOf } from "../../log/sqlite-frames.js";
import type { FrameId } from "../../names.js";
import { failedCheck } from "../../roster/frame-check.js";
import { pacer } from "../../store/pace.js";
import type { Store } from "../../store/store.js";
import { FRAME_INDEX, type KnownFile } from "./inventory.js";
import { listSegments, type Reading, readSegments, type VaultFile } from "./reading.js";
import type { Entry, Segment } from "./segment.js";
import type { VaultSession } from "./session.js";
import { changeState, countHeld, stateOf, writerIn } from "./state.js";

/** The version of a file that this node has written, and not yet seen in a listing. */
export const writtenVersion = (size: number): string => `written/${size}`;

export interface PullOptions {
  /** Tries the unreadable files again, however lately they were tried. */
  retries?: boolean | undefined;
  /** Reads every file again. If the node knows what the vault had, an empty folder is refilled whatever disk it is on. */
  anew?: boolean | undefined;
  /** The vault is being made. */
  isNew?: boolean | undefined;
}

function seqOf(store: Store, id: FrameId): number | undefined {
  return store.values<[number]>("SELECT seq FROM frames WHERE id = unhex(?)").get(id)?.[0];
}

export function itemsOf(seq: number, { bodies }: Pick<Entry, "bodies">): number[] {
  return [...bodies.flatMap((body, index) => (body ? slotOf(seq, index) : [])), slotOf(seq, FRAME_INDEX)];
}

/** The checks on a peer's frames, but for the grant: to hold the key is the authorisation. */
async function passesChecks({ parts, vault }: VaultSession, { entries }: Segment): Promise<boolean> {
  const fresh = new Set(entries.flatMap(({ frame }) => (seqOf(parts.store, frame.id) === undefined ? frame : [])));
  const signed = await wellSignedAmong([...fresh]);
  const [roster, pace] = [parts.membership.roster(), pacer(parts.clock)];
  for (const entry of entries) {
    const { frame } = entry;
    const [log, isSigned] = [{ workspace: frame.workspace, local: true }, signed.has(frame) || !fresh.has(frame)];
    if (!vault.workspaces.includes(frame.workspace) || failedCheck(storable(entry), log, roster, isSigned))
      return false;
    await pace();
  }
  return true;
}

function fillMissing({ parts: { store, frames } }: VaultSession, seq: number, entry: Entry, nowMs: number): void {
  const query = "SELECT slot, log FROM missing_bodies WHERE slot BETWEEN ? AND ?";
  const missing = store.values<[number, number]>(query).all(slotOf(seq, 0), slotOf(seq, FRAME_INDEX));
  const stored = missing[0] && frames.byId(missing[0][1], entry.frame.id);
  for (const [slot] of missing) {
    const index = slot % SLOTS_PER_FRAME;
    const [body, expiresAt = Infinity] = [entry.bodies[index], entry.expired.get(index)];
    if (stored && body) frames.fill(stored, index, body);
    else if (stored && expiresAt <= nowMs) frames.noteExpired(stored, index, expiresAt);
  }
}

function noteReading(session: VaultSession, { file, found }: Reading, nowMs: number): void {
  const { parts, vault, inventory } = session;
  const { store, membership } = parts;
  if (found === undefined) return;
  if (typeof found === "string") {
    // A copier has freed the space of a file that was read. It is still in the vault.
    const isEvicted = found === "placeholder" && inventory.segment(file.segment);
    inventory.noteFile({ ...file, problem: isEvicted ? null : found }, nowMs);
    return;
  }
  const items = found.entries.flatMap((entry) => {
    const seq = seqOf(store, entry.frame.id) as number;
    fillMissing(session, seq, entry, nowMs);
    return itemsOf(seq, storable(entry));
  });
  inventory.addSegment({ ...found, id: file.segment }, items, nowMs);
  inventory.noteFile({ ...file, problem: null }, nowMs);
  for (const { name, isPersonal } of found.workspaces)
    if (isPersonal && vault.workspaces.includes(name)) membership.keepPersonal(name);
}

/** A file is noted only once its frames are on disk, so that a crash in between has it read again. */
async function storeReadings(session: VaultSession, readings: readonly Reading[]): Promise<void> {
  const { parts, vault } = session;
  const segments = readings.flatMap(({ found }) => (typeof found === "object" ? found : []));
  const entries = segments.sort((a, b) => a.generation - b.generation).flatMap((segment) => segment.entries);
  for (const workspace of vault.workspaces) {
    const fresh = entries.filter(
      ({ frame }) => frame.workspace === workspace && seqOf(parts.store, frame.id) === undefined,
    );
    session.pulled += await appendInSlices(parts, fresh, (slice) => {
      session.requireCurrent();
      return parts.frames.append(workspace, slice, null).length;
    });
  }
  await session.write((nowMs) => {
    for (const reading of readings) noteReading(session, reading, nowMs);
    changeState(parts.store, vault, (state) => {
      countHeld(parts.store, vault, state);
      for (const { node, name, at, frames } of segments.flatMap(({ writers }) => writers)) {
        const known = writerIn(state, node);
        known.claimed = Math.max(known.claimed, frames);
        if (Math.min(at, nowMs) > known.at) Object.assign(known, { name, at: Math.min(at, nowMs) });
      }
    });
  });
}

/** Small files share their transactions, and the next files are checked while the last are stored. */
async function readAll(session: VaultSession, wanted: readonly VaultFile[]): Promise<void> {
  let [group, bytes, storing] = [[] as Reading[], 0, Promise.resolve()];
  const flush = async (): Promise<void> => {
    await storing;
    storing = storeReadings(session, group);
    storing.catch(() => {});
    [group, bytes] = [[], 0];
  };
  try {
    for await (const { file, found } of readSegments(session.files, session.key, wanted)) {
      session.signal.throwIfAborted();
      const isRefused = typeof found === "object" && !(await passesChecks(session, found));
      group.push({ file, found: isRefused ? "refused" : found });
      bytes += typeof found === "object" ? found.bytes : 0;
      if (bytes >= LIMITS.segmentBytes / 2) await flush();
    }
    if (group.length > 0) await flush();
  } finally {
    await storing;
  }
}

function notMounted(location: string): FleetmemError {
  return new FleetmemError(
    "peer_unreachable",
    `The vault's folder ${location} is empty, and not on the disk where its files were last seen. It may not be mounted.`,
    "Mount it. If it is the right folder, `fleetmem reseed` on a machine that has the data fills it again.",
  );
}

export async function pull(session: VaultSession, { retries, anew, isNew }: PullOptions): Promise<void> {
  const { parts, vault, inventory } = session;
  const { store, clock } = parts;
  const startedAt = clock.now();
  // Before the listing, so that a file which another process writes meanwhile is not taken to have gone.
  const known = new Map(inventory.files().map((file) => [file.name, file]));
  const { files, device } = await listSegments(session.files, session.key, known);
  session.requireCurrent();
  const mayBeEmpty = isNew || (anew && inventory.nextGeneration() > 1);
  if (
    !mayBeEmpty &&
    device !== stateOf(store, vault)?.device &&
    device !== undefined &&
    files.every(({ role }) => role === "draft")
  )
    throw notMounted(vault.location);

  const refilling = new Set(inventory.holdingMissing());
  const isOwn = (file: VaultFile): boolean => known.get(file.name)?.version === writtenVersion(file.size);
  const isDue = ({ problem, triedAt, segment }: KnownFile): boolean =>
    problem ? retries === true || Math.abs(startedAt - triedAt) >= LIMITS.vaultRetryMs : refilling.has(segment);
  const isWanted = (file: VaultFile): boolean => {
    const before = known.get(file.name);
    return anew === true || !before || (before.version !== file.version && !isOwn(file)) || isDue(before);
  };
  await readAll(session, files.filter(isWanted));

  const own = files.filter((file) => isOwn(file) && !isWanted(file));
  const listed = new Set(files.map(({ name }) => name));
  const gone = [...known.values()].filter(({ name }) => !listed.has(name));
  const note = (): void => {
    if (!stateOf(store, vault)) return;
    // Another process may have deleted it meanwhile.
    for (const file of own)
      if (inventory.segment(file.segment)) inventory.noteFile({ ...file, problem: null }, startedAt);
    for (const file of gone) inventory.dropFile(file, clock.now());
    changeState(store, vault, (state) => Object.assign(state, { lastSyncAt: startedAt, device }));
  };
  // What is deleted next depends on what has gone, so that may not be left unnoted.
  await (gone.length > 0 || anew ? session.write(note) : store.writeNote(note));
}
