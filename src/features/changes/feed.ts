import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { isoTime } from "../../clock.js";
import { ACTION, type Change, type Header } from "../../log/header.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import type { FrameId } from "../../names.js";
import { allKinds, definitionOf, type KindName } from "../../records/kinds.js";
import type { RecordRow, RecordState } from "../../records/model.js";
import { listingOf } from "../../records/record.js";
import type { Records } from "../../records/records.js";
import type { Store } from "../../store/store.js";
import { FRAME_DIGITS, type Place } from "./feed-cursor.js";

const FEED_ACTIONS = ["put", "append", "forget", "purge"] as const;

export const kindName = (): z.ZodType<KindName, KindName> => z.enum(allKinds().map(({ name }) => name));

/** One change to one record, as those who follow a workspace see it. */
export function changeEventSchema() {
  return z.object({
    cursor: z.string().describe("Pass it as `after` to go on from this change"),
    id: z.string(),
    kind: kindName(),
    action: z.enum(FEED_ACTIONS),
    version: z.string(),
    workspace: z.string(),
    agent: z.string(),
    session: z.string(),
    at: z.string(),
    subject: z.string().nullable().describe("A memory's subject, a document's path or a decision's label"),
    text: z.string().nullable().describe("Of a memory or a decision, while this version is current"),
  });
}

export type ChangeEvent = Infer<typeof changeEventSchema>;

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

/** What the feed shows of a record as it is now, so that a replay never shows what was since forgotten. */
export interface Glimpse {
  subject: string | null;
  /** The version that reads show, with its text. Only of a live memory or decision. */
  shown?: { id: FrameId; text: string } | undefined;
}

export function glimpseOf(record: RecordState, nowMs: number): Glimpse {
  const listing = listingOf(record);
  if (!listing || (listing.expiresAt ?? Infinity) <= nowMs) return { subject: null };
  const shown = definitionOf(record.kind).hasTextInFeed && record.shown;
  return { subject: listing.subject || null, shown: shown ? { id: shown.id, text: listing.text } : undefined };
}

/** The feed shows only a document's path, which needs none of its text or appends. */
export function glimpseOfDocument(records: Records, row: RecordRow): Glimpse {
  return { subject: records.subjectOf(row) ?? records.lastSubject(row) };
}

export function entryOf(
  { id, workspace, header }: { id: FrameId; workspace: string; header: Header },
  index: number,
  { subject, shown }: Glimpse,
): Omit<ChangeEvent, "cursor"> {
  const { record, kind, action } = header.changes[index] as Change;
  return {
    id: record,
    kind: definitionOf(kind).name,
    action: FEED_ACTIONS.find((name) => ACTION[name] === action) ?? "put",
    version: id,
    workspace,
    agent: header.agent,
    session: header.session,
    at: isoTime(epochMsOf(header.time + index)),
    subject,
    text: (shown?.id === id && shown.text) || null,
  };
}
