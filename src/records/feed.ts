import { isoTime } from "../clock.js";
import { ACTION, type Change, type Header, isUnderstood, KIND } from "../log/header.js";
import { epochMsOf } from "../log/hybrid-time.js";
import type { FrameId } from "../names.js";
import type { Store } from "../store/store.js";
import { isRecordKind } from "./content.js";
import { FRAME_DIGITS, type Place } from "./feed-cursor.js";
import { listingOf, type RecordState } from "./record.js";
import type { Records } from "./records.js";

export const FEED_KINDS = ["memory", "document", "decision", "proposal", "settings"] as const;
export const FEED_ACTIONS = ["put", "append", "forget", "purge"] as const;

/** One change to one record, as those who follow a workspace see it. */
export interface FeedEntry {
  id: string;
  kind: (typeof FEED_KINDS)[number];
  action: (typeof FEED_ACTIONS)[number];
  version: string;
  workspace: string;
  agent: string;
  session: string;
  at: string;
  /** A memory's subject, a document's or proposal's path, or a decision's label. */
  subject: string | null;
  /** Of a memory or a decision, while this version is the one that reads show. */
  text: string | null;
}

export const START: Place = { position: 0, changes: 0, frame: "" };
const WHOLE_FRAME = 0xffff;

export function placeAfter(position: number, id: string, changes = WHOLE_FRAME): Place {
  return { position, changes, frame: id.slice(0, FRAME_DIGITS) };
}

export function frameIdAt(store: Store, log: number, position: number): string {
  const query = "SELECT lower(hex(id)) AS id FROM frames WHERE log = ? AND position = ?";
  return store.sql<{ id: string }>(query).get(log, position)?.id ?? "";
}

/** False if the log is no longer the one that the place was in, as after a restore. */
export function isStillThere(store: Store, log: number, place: Place): boolean {
  return place.position === 0 || frameIdAt(store, log, place.position).startsWith(place.frame);
}

export function changesOf(header: Header | undefined): readonly Change[] {
  return isUnderstood(header) && header.changes.every(({ kind }) => isRecordKind(kind)) ? header.changes : [];
}

function lastPath(records: Records, record: RecordState): string | null {
  if (record.kind !== KIND.document) return null;
  const content = records.history(record).find((version) => version.content)?.content;
  return content && "path" in content ? content.path : null;
}

/** Subject and text come from the record as it is now, so a replay never shows what was since forgotten. */
export function entryOf(
  records: Records,
  record: RecordState,
  { id, header, index }: { id: FrameId; header: Header; index: number },
  nowMs: number,
): FeedEntry {
  const listing = listingOf(record);
  const live = listing && (listing.expiresAt ?? Infinity) > nowMs ? listing : undefined;
  const hasText = (record.kind === KIND.memory || record.kind === KIND.decision) && record.shown?.id === id;
  return {
    id: record.id,
    kind: FEED_KINDS.find((name) => KIND[name] === record.kind) ?? "memory",
    action: FEED_ACTIONS.find((name) => ACTION[name] === header.changes[index]?.action) ?? "put",
    version: id,
    workspace: record.workspace,
    agent: header.agent,
    session: header.session,
    at: isoTime(epochMsOf(header.time + index)),
    subject: live?.subject || lastPath(records, record),
    text: (hasText && live?.text) || null,
  };
}
