import type { CommitParts } from "../../call/write.js";
import { FleetmemError } from "../../errors.js";
import { canonicalJson } from "../../json.js";
import { ACTION } from "../../log/header.js";
import { type Author, namesVersion, type RecordId, shortId } from "../../names.js";
import { isSameContent } from "../../records/content.js";
import { notReadable } from "../../records/lookup.js";
import { Replacements } from "../../records/replacements.js";
import { MEMORY, type MemoryContent, replacedIds } from "./kinds.js";
import { joinedReplaces, type MemoryRecord, type NewMemory, requireMemory } from "./memory.js";
import { writeRecord } from "./record-write.js";
import { contentOf, type Keyed, type MemoryWrite, putMemory } from "./remember.js";

/** What is not given stays as it is. `replaces` adds to the list, and an empty one clears it. */
export interface Revision extends Partial<Omit<NewMemory, "changedAt" | "episode" | "expiresInMs">> {
  id: string;
  /** Null for never. */
  expiresInMs?: number | null | undefined;
  /** Whole ids to take off the list of those that it replaces. */
  stopsReplacing?: readonly string[] | undefined;
  base?: string | undefined;
  /** The head that it starts from, where that is not the one shown. */
  keep?: string | undefined;
  /** The heads that the caller has read. */
  seen?: readonly string[] | undefined;
}

type Head = MemoryRecord["heads"][number];

function revised(record: MemoryRecord, current: MemoryContent, revision: Revision, nowMs: number): MemoryContent {
  const {
    text = current.text,
    subject = current.subject,
    tags = current.tags,
    meta = current.meta,
    pin = revision.replacesPinned || current.pin,
    at = current.at,
  } = revision;
  const { expiresInMs = current.expiresAt === undefined ? null : current.expiresAt - nowMs } = revision;
  const added = revision.replaces;
  const kept = replacedIds(record).filter((id) => !revision.stopsReplacing?.includes(id));
  const replaces = added?.length === 0 ? [] : joinedReplaces(record.id, kept, added ?? []);
  // A time that the caller gives says since when the text holds.
  const changedAt = revision.at !== undefined ? undefined : text === current.text ? current.changedAt : nowMs;
  return contentOf(
    {
      text,
      subject,
      tags,
      meta,
      pin,
      at,
      expiresInMs: expiresInMs ?? undefined,
      changedAt,
      replaces,
      episode: current.episode,
    },
    nowMs,
  );
}

/**
 * To replace one's own replacement is to go back to the old fact. In such a circle the latest memory is current, so
 * this gives the time that makes it so. Undefined if the revision closes no circle.
 */
function timeOfReturn(
  { store, records }: CommitParts,
  record: MemoryRecord,
  ids: readonly string[],
  nowMs: number,
): number | undefined {
  const replacements = new Replacements(store, nowMs);
  const rows = ids.flatMap((id) => records.row(record.log, id as RecordId, MEMORY) ?? []);
  if (!rows.some(({ ref }) => replacements.leadsTo(record.ref, ref))) return undefined;
  // None, if it is the latest already.
  return replacements
    .currentOf(record.ref)
    .reduce<number | undefined>((time, { changedAt }) => Math.max(time ?? nowMs, changedAt + 1), undefined);
}

/** Whether the memory already says just what that earlier version did. */
function isKept({ records }: CommitParts, record: MemoryRecord, typed: string): boolean {
  const kept = records.history(record).find((version) => namesVersion(typed, version.id))?.content;
  const shown = record.shown?.content;
  return !!kept && !!shown && record.conflicts.length === 0 && isSameContent(kept, shown);
}

function staleBase(record: MemoryRecord, shown: Head): FleetmemError {
  return new FleetmemError(
    "stale_base",
    `The memory ${shortId(record.id)} has changed since that version.`,
    `Read the current text, then revise again with the base ${shortId(shown.id)}.`,
    { version: shown.id, text: shown.content?.text },
  );
}

/**
 * Without a base, a revision replaces every head, which resolves a conflict. With one, it replaces that head and its
 * equals alone, so that an edit which the caller has not seen is kept.
 */
export function revise(parts: CommitParts, author: Author, revision: Revision, keyed: Keyed): Promise<MemoryWrite> {
  return writeRecord(parts, author, revision.id, keyed, {
    find: requireMemory,
    request: (id) => ["revise", { ...revision, id, replacesPinned: undefined }],
    recognises: ({ record, action, parents }, id) => record === id && action === ACTION.put && parents.length > 0,
    plan(record, nowMs) {
      const { shown, heads } = record;
      const { seen } = revision;
      const start = revision.base ?? revision.keep;
      const base = start === undefined ? shown : heads.find((head) => namesVersion(start, head.id));
      const current = (base ?? shown)?.content;
      if (!shown || !current) throw notReadable(record);

      const content = revised(record, current, revision, nowMs);
      const returnsAt = timeOfReturn(parts, record, revision.replaces ?? [], nowMs);
      if (returnsAt !== undefined) content.changedAt = returnsAt;
      const isRepeat = canonicalJson(content) === canonicalJson(current);
      // The same call again after a timeout finds its own result.
      const isOutdated = revision.keep !== undefined && !base && !isKept(parts, record, revision.keep);
      if (isRepeat && !isOutdated && (record.conflicts.length === 0 || !base)) return shown.id;
      const hasUnseen =
        seen && [shown, ...record.conflicts].some((head) => !seen.some((typed) => namesVersion(typed, head.id)));
      if (!base || hasUnseen) throw staleBase(record, shown);
      const isReplaced = (head: Head): boolean =>
        revision.base === undefined || (head.content !== undefined && isSameContent(head.content, current));
      const parents = heads.filter(isReplaced).map((head) => head.id);
      return [putMemory(record.id, content, parents)];
    },
  });
}
