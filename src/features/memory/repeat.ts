import { FleetmemError } from "../../errors.js";
import { canonicalJson } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { type Author, shortId } from "../../names.js";
import type { Version } from "../../records/model.js";
import { checksumOf, type Records } from "../../records/records.js";
import type { MemoryContent } from "./kinds.js";
import type { NewMemory } from "./memory.js";
import { isExpired, type MemoryRecord } from "./memory.js";

/** A live memory that a call without a key says again. */
export interface Repeat {
  record: MemoryRecord;
  shown: Version;
  content: MemoryContent;
}

/** The live memory that has the same text, agent, session and subject. */
export function findRepeat(
  records: Records,
  log: number | undefined,
  { agent, session }: Author,
  { text, subject }: NewMemory,
  nowMs: number,
): Repeat | undefined {
  for (const record of records.withChecksum(log, checksumOf(agent, session, subject, text)) as MemoryRecord[]) {
    const { shown } = record;
    if (shown?.content?.text !== text || record.agent !== agent || record.session !== session) continue;
    const { content } = shown;
    if (content.subject === subject && !isExpired(content, nowMs)) return { record, shown, content };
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
  const { tags, meta, pin, at = content.at, expiresInMs } = given;
  const next = { ...content, at };
  if (tags?.length) {
    next.tags = [...new Set([...(content.tags ?? []), ...tags])];
    if (next.tags.length > LIMITS.tags) throw overfull(record, `${LIMITS.tags} tags`);
  }
  if (meta && Object.keys(meta).length > 0) {
    next.meta = { ...content.meta, ...meta };
    const bytes = Buffer.byteLength(JSON.stringify(next.meta));
    if (bytes > LIMITS.metaBytes) throw overfull(record, `${LIMITS.metaBytes} bytes of meta`);
  }
  if (pin !== undefined) next.pin = pin || undefined;
  if (expiresInMs !== undefined && !isRetriedExpiry(content, expiresInMs, nowMs)) next.expiresAt = nowMs + expiresInMs;
  return canonicalJson(next) === canonicalJson(content) ? undefined : next;
}
