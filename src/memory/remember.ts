import type { Random } from "../clock.js";
import type { Draft } from "../log/compose.js";
import { ACTION, KIND } from "../log/header.js";
import { derivedRecordId, randomRecordId } from "../log/ids.js";
import type { Author, FrameId, RecordId } from "../names.js";
import { isSameContent, type MemoryContent } from "../records/content.js";
import { checksumOf, type Records } from "../records/records.js";
import { type Committed, keyReused, type Writer } from "../records/writer.js";
import { isExpired, type MemoryRecord } from "./memory.js";

export interface MemoryParts {
  records: Records;
  writer: Writer;
  random: Random;
}

/** A memory as a caller gives it, already validated. */
export interface NewMemory {
  text: string;
  subject: string;
  tags?: string[] | undefined;
  meta?: Record<string, unknown> | undefined;
  pin?: boolean | undefined;
  /** Default: now. */
  at?: number | undefined;
  expiresInMs?: number | undefined;
}

export interface MemoryWrite extends Committed {
  id: RecordId;
}

/** The idempotency key of a call, and the subject that the caller is confined to. */
export interface Keyed {
  key?: string | undefined;
  scope?: string | undefined;
}

/** Empty fields are left out, so that equal memories have equal content however they were typed. */
export function contentOf(memory: NewMemory, nowMs: number): MemoryContent {
  const { text, subject, tags, meta, pin, at = nowMs, expiresInMs } = memory;
  const content: MemoryContent = { text, subject, at };
  if (tags?.length) content.tags = tags;
  if (meta && Object.keys(meta).length > 0) content.meta = meta;
  if (pin) content.pin = pin;
  if (expiresInMs !== undefined) content.expiresAt = nowMs + expiresInMs;
  return content;
}

export function putMemory(record: RecordId, content: MemoryContent, parents: readonly FrameId[] = []): Draft {
  return { record, kind: KIND.memory, action: ACTION.put, parents, content };
}

export function keyedMemoryId(
  { workspace, agent }: Pick<Author, "workspace" | "agent">,
  subject: string,
  key: string,
): RecordId {
  return derivedRecordId(KIND.memory, workspace, agent, subject, key);
}

/** The version with which a keyed memory began, if it began as `memory`. One whose body is gone is taken to have. */
export function firstVersionLike(records: Records, record: MemoryRecord, memory: NewMemory): FrameId | undefined {
  const wanted = contentOf(memory, 0);
  const roots = records.history(record).filter((version) => version.parents.length === 0);
  return roots.findLast(
    ({ content }) => !content || (isSameContent(content, wanted) && (memory.at ?? content.at) === content.at),
  )?.id;
}

/** The live memory that has the same text, agent, session and subject. */
export function findRepeat(
  records: Records,
  author: Author,
  memory: NewMemory,
  nowMs: number,
): MemoryRecord | undefined {
  const checksum = checksumOf(author.agent, author.session, memory.subject, memory.text);
  return records.withChecksum(records.logOf(author.workspace), checksum).find(({ agent, session, shown }) => {
    const content = shown?.content;
    const isSame = content?.text === memory.text && content.subject === memory.subject;
    return isSame && agent === author.agent && session === author.session && !isExpired(content, nowMs);
  });
}

export async function remember(
  parts: MemoryParts,
  author: Author,
  memory: NewMemory,
  { key, scope }: Keyed,
): Promise<MemoryWrite> {
  const { records, writer } = parts;
  if (key === undefined) {
    let id = randomRecordId(parts.random);
    const plan = (nowMs: number): Draft[] | FrameId => {
      const repeat = findRepeat(records, author, memory, nowMs);
      id = repeat?.id ?? id;
      return repeat?.shown?.id ?? [putMemory(id, contentOf(memory, nowMs))];
    };
    return Object.assign(await writer.commit({ author, plan }), { id });
  }

  const id = keyedMemoryId(author, memory.subject, key);
  const find = (): MemoryRecord | undefined => records.find(author.workspace, id, KIND.memory);
  const forgotten = (): Error => keyReused(key, "belongs to a memory that was forgotten");
  const committed = await writer.commit({
    author,
    idempotency: {
      key,
      scope,
      request: ["remember", contentOf(memory, 0), memory.at === undefined],
      recognises: (changes) => changes.some((change) => change.record === id && change.action === ACTION.put),
    },
    plan: (nowMs) => {
      // An import makes keyed memories in frames that have no key of their own.
      const existing = find();
      if (!existing) return [putMemory(id, contentOf(memory, nowMs))];
      if (existing.forgotten) throw forgotten();
      const first = firstVersionLike(records, existing, memory);
      if (!first) throw keyReused(key);
      return first;
    },
  });
  if (!committed.created && find()?.forgotten) throw forgotten();
  return { ...committed, id };
}
