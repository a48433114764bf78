import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { ACTION } from "../log/header.js";
import { type Author, shortId } from "../names.js";
import { canonicalJson, isSameContent, type MemoryContent } from "../records/content.js";
import { type MemoryRecord, notReadable, requireMemory } from "./memory.js";
import { contentOf, type Keyed, type MemoryParts, type MemoryWrite, type NewMemory, putMemory } from "./remember.js";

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
export async function revise(
  parts: MemoryParts,
  author: Author,
  revision: Revision,
  { key, scope }: Keyed,
): Promise<MemoryWrite> {
  const lookup = { workspace: author.workspace, id: revision.id, about: scope };
  const { id } = requireMemory(parts.records, lookup);
  const committed = await parts.writer.commit({
    author,
    idempotency:
      key === undefined
        ? undefined
        : {
            key,
            scope,
            request: ["revise", { ...revision, id }],
            recognises: ([change]) =>
              change?.record === id && change.action === ACTION.put && change.parents.length > 0,
          },
    plan: (nowMs) => {
      const record = requireMemory(parts.records, { ...lookup, id });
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
      return [
        putMemory(
          id,
          content,
          heads.filter(isReplaced).map((head) => head.id),
        ),
      ];
    },
  });
  return { ...committed, id };
}
