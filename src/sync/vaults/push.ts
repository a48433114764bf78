// Writes frames of the log into new segments.
import { LIMITS } from "../../limits.js";
import { parcelBytes } from "../../log/frame.js";
import { SLOTS_PER_FRAME, type StoredFrame, slotOf } from "../../log/sqlite-frames.js";
import type { Fingerprint } from "../../names.js";
import { pacer } from "../../store/pace.js";
import type { KnownSegment } from "./inventory.js";
import { SEGMENT_SUFFIX } from "./key.js";
import { itemsOf, writtenVersion } from "./pull.js";
import { type Entry, encodeSegment, seal, type WriterNote } from "./segment.js";
import type { VaultSession } from "./session.js";
import { changeState, countHeld, logsOf, markChecked, stateOf, writerIn } from "./state.js";

const POSITIONS_A_TURN = 2000;
const MOST_ENTRIES = 0xffff;

function entryAt(
  { parts, inventory }: VaultSession,
  seq: number,
  sources: readonly KnownSegment[] | undefined,
): StoredFrame & Entry {
  const query = `SELECT slot % ${SLOTS_PER_FRAME}, expires_at FROM expired_bodies WHERE slot >= ? AND slot < ?`;
  const expired = new Map(parts.store.values<[number, number]>(query).all(slotOf(seq, 0), slotOf(seq + 1, 0)));
  const stored = parts.frames.bySeq(seq);
  const bodies = [...stored.bodies];
  // Two nodes that have collected different bodies would otherwise put each other's back for ever.
  for (const [index, expiresAt] of sources ? inventory.droppedFrom(sources, seq, parts.clock.now()) : []) {
    bodies[index] = null;
    if (typeof expiresAt === "number") expired.set(index, expiresAt);
  }
  return { ...stored, bodies, expired };
}

function writerNotes({ parts, vault }: VaultSession): WriterNote[] {
  const { store, key, hostName, clock } = parts;
  const state = stateOf(store, vault) ?? {};
  Object.assign(writerIn(state, key.fingerprint), { name: hostName, at: Math.floor(clock.now()) });
  return Object.entries(state.writers ?? {})
    .map(([node, { name, at, claimed, held }]) => ({
      node: node as Fingerprint,
      name,
      at,
      frames: Math.max(claimed, held),
    }))
    .sort((a, b) => b.at - a.at)
    .slice(0, LIMITS.vaultWriters);
}

async function writeSegment(session: VaultSession, entries: (StoredFrame & Entry)[]): Promise<void> {
  const { parts, vault, inventory, key, config } = session;
  session.requireCurrent();
  const [id, generation] = [key.newSegmentId(parts.random), inventory.nextGeneration()];
  const workspaces = vault.workspaces.map((name) => ({ name, isPersonal: parts.membership.isPersonal(name) }));
  const plain = encodeSegment({
    generation,
    predecessor: config.predecessor,
    workspaces,
    writers: writerNotes(session),
    entries,
  });
  const [name, file] = [id + SEGMENT_SUFFIX, seal(key, id, plain)];
  await session.files.write(name, file);
  await session.write((nowMs) => {
    inventory.addSegment(
      { id, generation, bytes: plain.length },
      entries.flatMap((entry) => itemsOf(entry.seq, entry)),
      nowMs,
    );
    inventory.noteFile({ name, segment: id, version: writtenVersion(file.length), problem: null }, nowMs);
  });
}

/** Writes these frames and their bodies into one segment or more. `sources` are the segments that those will replace. */
export async function writeFrames(
  session: VaultSession,
  seqs: readonly number[],
  sources?: readonly KnownSegment[],
): Promise<void> {
  const { parts, vault } = session;
  const { store, clock } = parts;
  await store.writeNote(() => changeState(store, vault, (state) => countHeld(store, vault, state)));
  const pace = pacer(clock, session.signal);
  let [entries, bytes] = [[] as (StoredFrame & Entry)[], 0];
  for (const seq of seqs) {
    if (bytes >= LIMITS.segmentBytes || entries.length === MOST_ENTRIES) {
      await writeSegment(session, entries);
      [entries, bytes] = [[], 0];
    }
    const entry = entryAt(session, seq, sources);
    entries.push(entry);
    bytes += parcelBytes(entry);
    await pace();
  }
  await writeSegment(session, entries);
}

/** What no segment has ever had goes out at once. So does a vault's first segment, by which others can join it. */
export async function pushUnsent(session: VaultSession): Promise<void> {
  const { parts, vault, inventory } = session;
  const { store, clock } = parts;
  const pace = pacer(clock, session.signal);
  const logs = logsOf(store, vault).filter(({ checked, position }) => checked < position);
  const unsent: number[] = [];
  for (const { log, checked, position } of logs) {
    for (let after = checked; after < position; after += POSITIONS_A_TURN) {
      unsent.push(...inventory.unsent(log, after, Math.min(after + POSITIONS_A_TURN, position), clock.now()));
      await pace();
    }
  }
  if (unsent.length > 0 || inventory.nextGeneration() === 1) await writeFrames(session, unsent);
  session.pushed += unsent.length;
  if (logs.length > 0) await store.writeNote(() => logs.map((log) => markChecked(store, log)));
}
