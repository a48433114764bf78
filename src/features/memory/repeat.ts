import { FleetmemError } from "../../errors.js";
import { canonicalJson } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import type { Version } from "../../records/model.js";
import { checksumOf } from "../../records/records.js";
import { Replacements } from "../../records/replacements.js";
import type { Writing } from "../../records/step.js";
import { type MemoryContent, replacedIds } from "./kinds.js";
import type { NewMemory } from "./memory.js";
import { isExpired, joinedReplaces, type MemoryRecord } from "./memory.js";

/** A live memory that a call without a key says again. */
export interface Repeat {
  record: MemoryRecord;
  shown: Version;
  content: MemoryContent;
}

/** The current memory that has the same text, agent, session and subject. To say a replaced one again is news. */
export function findRepeat(
  { store, records, author: { agent, session }, nowMs }: Writing,
  log: number | undefined,
  { text, subject }: NewMemory,
): Repeat | undefined {
  for (const record of records.withChecksum(log, checksumOf(agent, session, subject, text)) as MemoryRecord[]) {
    const { shown } = record;
    if (shown?.content?.text !== text || record.agent !== agent || record.session !== session) continue;
    const { content } = shown;
    if (content.subject !== subject || content.episode || isExpired(content, nowMs)) continue;
    if (!new Replacements(store, nowMs).isReplaced(record)) return { record, shown, content };
  }
  return undefined;
}

/** An expiry counts from the call, so a retry asks for one a moment later. That is no renewal. */
function isRetriedExpiry({ expiresAt }: MemoryContent, expiresInMs: number, nowMs: number): boolean {
  const gainMs = nowMs + expiresInMs - (expiresAt ?? -Infinity);
  return gainMs >= 0 && gainMs <= Math.min(LIMITS.expiryRetryMs, expiresInMs / 10);
}

function overfull({ id }: MemoryRecord, what: string): FleetmemError {
  return new FleetmemError(
    "too_large",
    `This repeats the memory ${shortId(id)}, which would then have over ${what}. Nothing was changed.`,
    "A repeat adds to tags and meta. To replace them, revise that memory.",
  );
}

/** The memory with what the repeat brings, or undefined if that is nothing. Tags and meta are added to, never lost. */
export function amended({ record, content }: Repeat, given: NewMemory, nowMs: number): MemoryContent | undefined {
  const { tags, meta, pin = given.replacesPinned || undefined, at = content.at, expiresInMs } = given;
  const next = { ...content, at };
  if (at !== content.at) next.changedAt = undefined;
  if (tags?.length) {
    next.tags = [...new Set([...(content.tags ?? []), ...tags])];
    if (next.tags.length > LIMITS.tags) throw overfull(record, `${LIMITS.tags} tags`);
  }
  if (meta && Object.keys(meta).length > 0) {
    next.meta = { ...content.meta, ...meta };
    const bytes = Buffer.byteLength(JSON.stringify(next.meta));
    if (bytes > LIMITS.metaBytes) throw overfull(record, `${LIMITS.metaBytes} bytes of meta`);
  }
  const replaces = joinedReplaces(record.id, replacedIds(record), given.replaces ?? []);
  if (replaces.length > 0) next.replaces = replaces;
  if (pin !== undefined) next.pin = pin || undefined;
  if (expiresInMs !== undefined && !isRetriedExpiry(content, expiresInMs, nowMs)) next.expiresAt = nowMs + expiresInMs;
  return canonicalJson(next) === canonicalJson(content) ? undefined : next;
}
