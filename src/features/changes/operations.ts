import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { sleep } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { Change } from "../../log/header.js";
import type { Workspace } from "../../names.js";
import { foldableChanges, isAppendable, type KindName, kindNamed } from "../../records/kinds.js";
import { findRecord } from "../../records/lookup.js";
import {
  type ChangeEvent,
  changeEventSchema,
  entryOf,
  frameIdAt,
  type Glimpse,
  glimpseOf,
  glimpseOfDocument,
  isStillThere,
  kindName,
  placeAfter,
  START,
} from "./feed.js";
import { openCursor, type Place, sealCursor } from "./feed-cursor.js";

type Parts = Uses<"clock" | "frames" | "key" | "random" | "records" | "store">;

/** What is looked at in one turn of the event loop. */
const FRAMES_A_TURN = 16;
const CHANGES_A_TURN = 500;

interface Scan {
  workspace: Workspace;
  kind: KindName | undefined;
  limit: number;
  place: Place;
  results: ChangeEvent[];
  textChars: number;
  /** By record, so that one with many versions is looked at once. They hold while the log ends at `head`. */
  glimpses: Map<string, Glimpse | undefined>;
  head: number;
}

/** Undefined if the caller may not see the record. */
function glimpseAt(
  { parts, about }: Call<Parts>,
  workspace: Workspace,
  log: number,
  change: Change,
): Glimpse | undefined {
  const { records, clock } = parts;
  if (isAppendable(change.kind)) {
    const row = about === undefined ? records.row(log, change.record, change.kind) : undefined;
    return row && glimpseOfDocument(records, row);
  }
  const record = findRecord(records, { workspace, id: change.record, about });
  return record && glimpseOf(record, clock.now());
}

/** Moves the scan on by one turn's worth. */
function advance(call: Call<Parts>, scan: Scan): "ended" | "full" | "paused" {
  const { frames, key, random } = call.parts;
  const { workspace, kind, place: from } = scan;
  const { log = 0, position: head = 0 } = frames.logOf(workspace) ?? {};
  // A write between two turns may have forgotten a record.
  if (head !== scan.head || scan.glimpses.size > LIMITS.changesPerPage) scan.glimpses.clear();
  scan.head = head;
  const stored = frames.after(log, Math.max(from.position - 1, 0), FRAMES_A_TURN);
  let looked = 0;
  for (const { frame, position } of stored) {
    const { id, header } = frame;
    for (const [index, change] of (foldableChanges(header) ?? []).entries()) {
      if (position === from.position && index < from.changes) continue;
      if (looked++ >= CHANGES_A_TURN) return "paused";
      scan.place = placeAfter(position, id, index + 1);
      if (kind !== undefined && change.kind !== kindNamed(kind)) continue;
      const name = change.record + change.kind;
      if (!scan.glimpses.has(name)) scan.glimpses.set(name, glimpseAt(call, workspace, log, change));
      const glimpse = scan.glimpses.get(name);
      if (!glimpse || !header) continue;
      const entry = entryOf({ id, workspace, header }, index, glimpse);
      scan.results.push({ cursor: sealCursor(key, random, scan.place), ...entry });
      scan.textChars += entry.text?.length ?? 0;
      if (scan.results.length >= scan.limit || scan.textChars >= LIMITS.batchBytes) return "full";
    }
    scan.place = placeAfter(position, id);
  }
  return stored.length < FRAMES_A_TURN ? "ended" : "paused";
}

function startOf(
  { parts }: Call<Parts>,
  workspace: Workspace,
  after: string | undefined,
): { place: Place; reset: boolean } {
  const { log = 0, position = 0 } = parts.frames.logOf(workspace) ?? {};
  if (after === undefined) return { place: placeAfter(position, frameIdAt(parts.store, log, position)), reset: false };
  const place = after === "0" ? START : openCursor(parts.key, after);
  return isStillThere(parts.store, log, place) ? { place, reset: false } : { place: START, reset: true };
}

export const changes = operation({
  summary: "List a workspace's changes, in the order in which they reached this node",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({
    after: z.string().max(LIMITS.nameChars).optional().describe("A cursor, or 0 for the beginning; default: now"),
    kind: kindName().optional(),
    limit: fields.limit(100, LIMITS.changesPerPage),
  }),
  output: () =>
    z.object({
      results: z.array(changeEventSchema()),
      cursor: z.string().describe("The next call's `after`"),
      more: z.boolean().describe("True if the page is full"),
      reset: z.boolean().describe("True if this node's history was replaced, so the list starts from the beginning"),
    }),
  async run(call: Call<Parts>, { after, kind, limit }) {
    const { store, clock, key, random } = call.parts;
    const workspace = call.workspace();
    const { place, reset } = store.read(() => startOf(call, workspace, after));
    const scan: Scan = { workspace, kind, limit, place, results: [], textChars: 0, glimpses: new Map(), head: 0 };
    for (;;) {
      const state = store.read(() => advance(call, scan));
      if (state !== "paused") {
        return { results: scan.results, cursor: sealCursor(key, random, scan.place), more: state === "full", reset };
      }
      await sleep(clock, 0);
    }
  },
});
