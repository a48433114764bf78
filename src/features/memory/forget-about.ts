import type { Database } from "better-sqlite3";
import type { CommitParts } from "../../call/write.js";
import { type Clock, sleep } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { Draft } from "../../log/compose.js";
import { decodeFrame } from "../../log/frame.js";
import { ACTION, type Change } from "../../log/header.js";
import { SLOTS_PER_FRAME } from "../../log/sqlite-frames.js";
import type { RecordId, Workspace } from "../../names.js";
import { readContent } from "../../records/content.js";
import type { Committed } from "../../records/writer.js";
import { type Pacing, pacer } from "../../store/pace.js";
import { forgetDraft } from "./forget.js";
import { MEMORY } from "./kinds.js";
import type { MemoryRecord } from "./memory.js";
import { type Purger, purgeDraft, requireMayPurge } from "./purge.js";
import type { Keyed } from "./remember.js";

export type AboutParts = CommitParts & Pacing;

const BODIES_PER_STEP = 2000;

/** Thrown by a plan that finds nothing left to do. */
const NOTHING_LEFT = Symbol("nothing left");

/** Live memories of a subject, expired ones too: an expired memory can be renewed. */
export function liveAbout({ store, records }: AboutParts, workspace: Workspace, subject: string): RecordId[] {
  const query = `SELECT lower(hex(id)) AS id FROM records
    WHERE log = ? AND subject = ? AND live = 1 AND +kind = ${MEMORY} ORDER BY at`;
  return store
    .sql<{ id: RecordId }>(query)
    .all(records.logOf(workspace), subject)
    .map(({ id }) => id);
}

/** Every memory that was first written in a session, also one that is forgotten or has expired. */
export function writtenIn({ store, records }: AboutParts, workspace: Workspace, session: string): RecordId[] {
  const query = `SELECT lower(hex(id)) FROM records WHERE log = ? AND session = ? AND +kind = ${MEMORY} ORDER BY born`;
  return store.values<[RecordId]>(query).all(records.logOf(workspace), session).flat();
}

/**
 * Memories of a subject by their bodies, since no view lists what was forgotten. `table` says which to search: this
 * node's retired bodies, or all of a snapshot's.
 */
export async function retainedAbout(
  clock: Clock,
  { db, table }: { db: Database; table: "retired_bodies" | "bodies" },
  workspace: Workspace,
  subject: string,
): Promise<RecordId[]> {
  const pace = pacer(clock);
  const end = db.prepare<[number], number | null>(
    `SELECT max(slot) FROM (SELECT slot FROM ${table} WHERE slot > ? ORDER BY slot LIMIT ${BODIES_PER_STEP})`,
  );
  const candidates = db.prepare<unknown[], { slot: number; body: Buffer; frame: Buffer }>(
    `SELECT t.slot, b.bytes AS body, f.bytes AS frame
     FROM ${table} t CROSS JOIN bodies b ON b.slot = t.slot CROSS JOIN frames f ON f.seq = t.slot / ${SLOTS_PER_FRAME}
     WHERE t.slot > ? AND t.slot <= ? AND instr(b.bytes, ?)`,
  );
  const ids: RecordId[] = [];
  for (let after = 0, last = end.pluck().get(0); last; after = last, last = end.get(last)) {
    for (const { slot, body, frame: bytes } of candidates.all(after, last, Buffer.from(JSON.stringify(subject)))) {
      const frame = decodeFrame(bytes);
      const change = frame?.workspace === workspace ? frame.header?.changes[slot % SLOTS_PER_FRAME] : undefined;
      if (change?.kind === MEMORY && readContent(MEMORY, body)?.subject === subject) ids.push(change.record);
      await pace();
    }
    await pace();
  }
  return ids;
}

export interface Forgetting extends Keyed {
  /** Undefined where the memories have a session in common instead. */
  subject: string | undefined;
  purge: boolean;
}

/** Those of the memories that are not yet forgotten, or purged. A purge is refused whole if one is not the caller's. */
export async function stillToForget(
  { records, clock }: AboutParts,
  purger: Purger,
  candidates: readonly RecordId[],
  purge: boolean,
): Promise<RecordId[]> {
  const pace = pacer(clock);
  const ids: RecordId[] = [];
  for (const id of new Set(candidates)) {
    const record = records.find(purger.workspace, id, MEMORY);
    if (!record || isDone(record, purge)) continue;
    if (purge) requireMayPurge(purger, record);
    ids.push(id);
    await pace();
  }
  return ids;
}

function isDone(record: MemoryRecord, purge: boolean): boolean {
  return purge ? record.purges.length > 0 : record.forgotten;
}

/** Forgets the memories in frames of a bounded size. With a key, a repeat answers with those frames and adds none. */
export async function forgetAll(
  { records, writer, clock }: AboutParts,
  author: Purger,
  ids: readonly RecordId[],
  { subject, purge, key, scope }: Forgetting,
): Promise<Committed[]> {
  const find = (id: RecordId): MemoryRecord | undefined => records.find(author.workspace, id, MEMORY);
  let next = 0;
  const plan = (): Draft[] => {
    const drafts: Draft[] = [];
    while (next < ids.length && drafts.length < LIMITS.forgetsPerFrame) {
      const record = find(ids[next++] as RecordId);
      if (record && !isDone(record, purge)) drafts.push(purge ? purgeDraft(record) : forgetDraft(record));
    }
    if (drafts.length === 0) throw NOTHING_LEFT;
    return drafts;
  };
  const recognises = ([change]: readonly Change[]): boolean => {
    const record = change?.action === (purge ? ACTION.purge : ACTION.forget) && find(change.record);
    const subjects = record ? records.history(record).flatMap(({ content }) => content?.subject ?? []) : undefined;
    return subjects !== undefined && (subject === undefined || subjects.length === 0 || subjects.includes(subject));
  };

  const frames: Committed[] = [];
  try {
    do {
      if (frames.at(-1)?.created) await sleep(clock, LIMITS.sliceMs);
      const frameKey = frames.length === 0 ? key : `${key}\n${frames.length}`;
      const idempotency = key && frameKey ? { key: frameKey, scope, request: null, recognises } : undefined;
      frames.push(await writer.commit({ author, idempotency, plan }));
    } while (frames.at(-1)?.changes.length === LIMITS.forgetsPerFrame);
  } catch (error) {
    if (error !== NOTHING_LEFT) throw error;
  }
  return frames;
}
