import { type CommitParts, type CommittedSteps, commitSteps } from "../../call/write.js";
import { invariant } from "../../errors.js";
import { canonicalJson } from "../../json.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import { derivedRecordId, randomRecordId } from "../../log/ids.js";
import type { Author, FrameId, RecordId } from "../../names.js";
import { isSameContent } from "../../records/content.js";
import { isEqual } from "../../records/record.js";
import type { Records } from "../../records/records.js";
import type { Step, Writing } from "../../records/step.js";
import { keyReused } from "../../records/writer.js";
import { MEMORY, type MemoryContent } from "./kinds.js";
import type { MemoryRecord, NewMemory } from "./memory.js";
import { amended, findRepeat } from "./repeat.js";
import { SessionOrder } from "./session-order.js";

export interface MemoryWrite extends CommittedSteps {
  id: RecordId;
}

/** The idempotency key of a call, and the subject that the caller is confined to. */
export interface Keyed {
  key?: string | undefined;
  scope?: string | undefined;
}

/** Empty fields are left out, so that equal memories have equal content however they were typed. */
export function contentOf(memory: NewMemory, nowMs: number): MemoryContent {
  const { text, subject, tags, meta, pin, at = nowMs, expiresInMs, changedAt, replaces } = memory;
  const content: MemoryContent = { text, subject, at };
  if (tags?.length) content.tags = tags;
  if (meta && Object.keys(meta).length > 0) content.meta = meta;
  if (pin) content.pin = pin;
  if (expiresInMs !== undefined) content.expiresAt = nowMs + expiresInMs;
  if (changedAt !== undefined) content.changedAt = changedAt;
  if (replaces?.length) content.replaces = [...replaces];
  if (memory.episode) content.episode = true;
  return content;
}

export function putMemory(record: RecordId, content: MemoryContent, parents: readonly FrameId[] = []): Draft {
  return { record, kind: MEMORY, action: ACTION.put, parents, content };
}

/** Changes some fields of the version shown, and leaves any conflict standing. No draft if it says so already. */
export function amendShown(
  { id, shown, heads }: MemoryRecord,
  change: (content: MemoryContent) => Partial<MemoryContent>,
): Draft[] {
  if (!shown?.content) return [];
  const content = { ...shown.content, ...change(shown.content) };
  const parents = heads.filter((head) => isEqual(head, shown)).map((head) => head.id);
  return canonicalJson(content) === canonicalJson(shown.content) ? [] : [putMemory(id, content, parents)];
}

export function keyedMemoryId(
  { workspace, agent }: Pick<Author, "workspace" | "agent">,
  subject: string,
  key: string,
): RecordId {
  return derivedRecordId(MEMORY, workspace, agent, subject, key);
}

/** The version with which a keyed memory began, if it began as `memory`. One whose body is gone is taken to have. */
export function firstVersionLike(records: Records, record: MemoryRecord, memory: NewMemory): FrameId | undefined {
  const wanted = contentOf(memory, 0);
  const roots = records.history(record).filter((version) => version.parents.length === 0);
  return roots.findLast(
    ({ content }) => !content || (isSameContent(content, wanted) && (memory.at ?? content.at) === content.at),
  )?.id;
}

/** A change to make, or the version that says it all already. */
export interface MemoryStep {
  id: RecordId;
  step: Step;
}

/** Plans the memories of one call, in their order. One that is repeated keeps its id, and any conflict that it has. */
export function planMemories(writing: Writing, memories: readonly NewMemory[]): MemoryStep[] {
  const { records, random, author, nowMs, key } = writing;
  const log = records.logOf(author.workspace);
  // With a key, only the key tells a repeat.
  const repeats = key === undefined ? memories.map((memory) => findRepeat(writing, log, memory)) : [];
  const repeated = repeats.flatMap((repeat) => repeat?.record ?? []);
  const order = new SessionOrder(writing, log, author.session, nowMs, repeated);
  return memories.map((memory, index) => {
    const repeat = repeats[index];
    if (!repeat) {
      const id = randomRecordId(random);
      return { id, step: putMemory(id, newContent(memory, order, nowMs)) };
    }
    const { record, shown } = repeat;
    const at = memory.at ?? order.timeOfRepeat(record, repeat.content.at);
    const content = amended(repeat, { ...memory, at }, nowMs);
    const parents = record.heads.filter((head) => isEqual(head, shown)).map((head) => head.id);
    return { id: record.id, step: content ? putMemory(record.id, content, parents) : shown };
  });
}

function newContent(memory: NewMemory, order: SessionOrder, nowMs: number): MemoryContent {
  const content = contentOf(memory, nowMs);
  content.at = memory.at ?? order.timeOfNew();
  if (memory.pin ?? memory.replacesPinned) content.pin = true;
  return content;
}

async function rememberWithoutKey(parts: CommitParts, author: Author, memory: NewMemory): Promise<MemoryWrite> {
  let planned: MemoryStep[] = [];
  const committed = await commitSteps(parts, author, undefined, (writing) => {
    planned = planMemories(writing, [memory]);
    return planned.map(({ step }) => step);
  });
  invariant(planned[0], "a write without a key is planned");
  return Object.assign(committed, { id: planned[0].id });
}

export async function remember(
  parts: CommitParts,
  author: Author,
  memory: NewMemory,
  { key, scope }: Keyed,
): Promise<MemoryWrite> {
  if (key === undefined) return rememberWithoutKey(parts, author, memory);
  const { records, writer } = parts;
  const id = keyedMemoryId(author, memory.subject, key);
  const find = (): MemoryRecord | undefined => records.find(author.workspace, id, MEMORY);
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
      if (!existing) {
        const order = new SessionOrder(parts, records.logOf(author.workspace), author.session, nowMs, []);
        return [putMemory(id, newContent(memory, order, nowMs))];
      }
      if (existing.forgotten) throw forgotten();
      const first = firstVersionLike(records, existing, memory);
      if (!first) throw keyReused(key);
      return first;
    },
  });
  if (!committed.created && find()?.forgotten) throw forgotten();
  return { ...committed, id };
}
