import type { CommitParts } from "../../call/write.js";
import { FleetmemError } from "../../errors.js";
import { canonicalJson } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { ACTION } from "../../log/header.js";
import { type Author, shortId } from "../../names.js";
import { isSameContent } from "../../records/content.js";
import { notReadable } from "../../records/lookup.js";
import type { MemoryContent } from "./kinds.js";
import { type MemoryRecord, type NewMemory, requireMemory } from "./memory.js";
import { writeRecord } from "./record-write.js";
import { contentOf, type Keyed, type MemoryWrite, putMemory } from "./remember.js";

/** What is not given stays as it is. */
export interface Revision extends Partial<Omit<NewMemory, "subject">> {
  id: string;
  base?: string | undefined;
}

type Head = MemoryRecord["heads"][number];

function revised(current: MemoryContent, revision: Revision, nowMs: number): MemoryContent {
  const {
    text = current.text,
    tags = current.tags,
    meta = current.meta,
    pin = current.pin,
    at = current.at,
  } = revision;
  const expiresInMs = revision.expiresInMs ?? (current.expiresAt === undefined ? undefined : current.expiresAt - nowMs);
  return contentOf({ text, subject: current.subject, tags, meta, pin, at, expiresInMs }, nowMs);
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
    request: (id) => ["revise", { ...revision, id }],
    recognises: ({ record, action, parents }, id) => record === id && action === ACTION.put && parents.length > 0,
    plan(record, nowMs) {
      const { shown, heads } = record;
      const prefix = revision.base?.toLowerCase();
      const base =
        prefix === undefined
          ? shown
          : heads.find((head) => prefix.length >= LIMITS.idPrefixChars && head.id.startsWith(prefix));
      const current = (base ?? shown)?.content;
      if (!shown || !current) throw notReadable(record);

      const content = revised(current, revision, nowMs);
      const isRepeat = canonicalJson(content) === canonicalJson(current);
      // The same call again after a timeout finds its own result.
      if (isRepeat && (record.conflicts.length === 0 || !base)) return shown.id;
      if (!base) throw staleBase(record, shown);
      const isReplaced = (head: Head): boolean =>
        prefix === undefined || (head.content !== undefined && isSameContent(head.content, current));
      const parents = heads.filter(isReplaced).map((head) => head.id);
      return [putMemory(record.id, content, parents)];
    },
  });
}
