// Finds the memory that stands for each record of a file, and in a sync brings it in line.

import { posix } from "node:path";
import * as z from "zod";
import type { Call } from "../../../call/call.js";
import type { CommitParts } from "../../../call/write.js";
import {
  heldMemories,
  type ImportedMemory,
  type ImportOutcome,
  type ImportPlan,
  planImport,
} from "../../../features/memory/import.js";
import { MEMORY, type MemoryContent } from "../../../features/memory/kinds.js";
import type { MemoryRecord } from "../../../features/memory/memory.js";
import { contentOf, putMemory } from "../../../features/memory/remember.js";
import { lastRestored } from "../../../features/memory/restore.js";
import { canonicalJson } from "../../../json.js";
import { LIMITS } from "../../../limits.js";
import type { Draft } from "../../../log/compose.js";
import { ACTION, RECORD_ID_BYTES } from "../../../log/header.js";
import { derivedRecordId } from "../../../log/ids.js";
import { SLOTS_PER_FRAME } from "../../../log/sqlite-frames.js";
import type { Author, RecordId } from "../../../names.js";
import type { RecordState } from "../../../records/model.js";
import { isRecordOf } from "../../../records/record.js";
import type { Records } from "../../../records/records.js";
import { singleSpaced } from "../../../text.js";
import { broughtBy, fileAt, importerOf, noteLikeness } from "./files.js";
import { includes, type Ranges, union } from "./ranges.js";

/** Permanent: a sync writes in this session, by which every node tells its changes from someone's own. */
const SYNC_SESSION = "import-sync";

/** What a sync writes, in one frame for each agent and workspace. */
export class SyncFrames {
  private readonly frames = new Map<string, ImportPlan["frames"][number]>();

  add({ agent, workspace }: Omit<Author, "session">, draft: Draft): void {
    const name = JSON.stringify([agent, workspace]);
    const frame = this.frames.get(name) ?? { author: { agent, workspace, session: SYNC_SESSION }, drafts: [] };
    frame.drafts.push(draft);
    this.frames.set(name, frame);
  }

  all(): ImportPlan["frames"] {
    return [...this.frames.values()];
  }
}

export const originSchema = z.strictObject({
  path: z.string().max(LIMITS.importPathChars).optional(),
  isNewFile: z.boolean().optional(),
  isRepeat: z.boolean().optional().describe("An earlier record of this import had its key"),
  former: z
    .strictObject({ key: z.string().max(LIMITS.keyChars), subject: z.string().optional() })
    .optional()
    .describe("What release 1 made of it"),
  isLeftover: z.boolean().optional().describe("It is only looked up"),
  likeness: z.int().optional().describe("A hash of what stays the same when its place, form or fields change"),
  alike: z
    .array(z.int())
    .max(LIMITS.importRivals)
    .optional()
    .describe("Memories of that likeness that someone has revised or forgotten. It may be one of them"),
});

export type Origin = z.infer<typeof originSchema>;

export interface IncomingMemory extends ImportedMemory {
  /** Where its id comes from. Only an import makes a key from content. */
  namedBy: "content" | "key" | "id";
}

export interface Following {
  origin: Origin | undefined;
  formerId: RecordId | undefined;
}

type Followed = IncomingMemory & Following & { line: number };

/** Whether it is live, and only imports have written it. */
export function isUnrevised(records: Records, record: RecordState): boolean {
  if (record.forgotten) return false;
  return records.history(record).every(({ parents, session }) => parents.length === 0 || session === SYNC_SESSION);
}

/** The memory that a sync may still retire for this one: itself, or its restored copy, while nobody has revised it. */
export function followed(records: Records, record: MemoryRecord): MemoryRecord | undefined {
  if (!record.forgotten) return isUnrevised(records, record) ? record : undefined;
  const last = lastRestored(records, record);
  const texts = [record, last].flatMap((one) => records.history(one).flatMap(({ content }) => content?.text ?? []));
  return last.shown && new Set(texts).size === 1 ? last : undefined;
}

/** A sync forgot it, and nobody else did. */
function isRetired(records: Records, record: RecordState): boolean {
  const isOwn = ({ action, session }: RecordState["heads"][number]): boolean =>
    action === ACTION.put || (action === ACTION.forget && session === SYNC_SESSION);
  return record.forgotten && records.history(record).every(isOwn);
}

/** Someone has revised or forgotten it, and so has the last word. */
export function isOverruled(records: Records, record: RecordState | undefined): boolean {
  if (record === undefined || isRetired(records, record)) return false;
  return isRecordOf(record, MEMORY) ? !followed(records, record) : !isUnrevised(records, record);
}

const ID_CHARS = 2 * RECORD_ID_BYTES;
/** The ref of each memory, or null. Each is given as its id and then its workspace. */
const REFS = `SELECT json_group_array((
    SELECT r.ref FROM logs l CROSS JOIN records r ON r.log = l.id WHERE l.workspace = substr(j.value, ${ID_CHARS + 1})
      AND r.id = unhex(substr(j.value, 1, ${ID_CHARS})) AND r.kind = ${MEMORY}
  )) FROM json_each(?) j`;

const fileOf = ({ meta }: MemoryContent): string => posix.basename(String(meta?.file ?? ""));

export class Follower {
  private readonly refs: number[];
  private readonly counts = { updated: 0, outdated: 0 };
  /** The records whose memories their file did not bring. */
  private readonly foreign = new Set<Followed>();
  /** The refs of the memories that a record of this batch has found. */
  private readonly taken = new Set<number>();
  private readonly brought = new Map<string | undefined, Ranges>();
  private broughtByAny: Ranges | undefined;

  constructor(
    private readonly call: Call<CommitParts>,
    private readonly options: { count: number; sync?: boolean | undefined; machine?: string | undefined },
    private readonly nowMs: number,
  ) {
    this.refs = new Array(options.count).fill(0);
  }

  /** As `planImport`. An outcome is undefined where it is counted here, or not at all. */
  plan(memories: readonly Followed[]): { outcomes: (ImportOutcome | undefined)[]; frames: ImportPlan["frames"] } {
    const { parts } = this.call;
    const mends = new SyncFrames();
    const settled = new Map<Followed, ImportOutcome | undefined>();
    const unknown: Followed[] = [];
    const held = heldMemories(parts.records, memories);
    for (const one of memories) {
      const record = held.has(one) || one.formerId ? this.resolve(one) : undefined;
      if (record) held.add(one);
      // Of two records with one key, the first counts.
      const isTaken = record !== undefined && this.taken.has(record.ref);
      const isRepeat = one.namedBy !== "content" && (one.origin?.isRepeat || isTaken);
      if (record) this.taken.add(record.ref);
      if (one.origin?.isLeftover) settled.set(one, undefined);
      else if (!record) unknown.push(one);
      else if (isRepeat || !this.wasBrought(one, record)) this.foreign.add(one);
      else if (!isTaken && isUnrevised(parts.records, record)) {
        const content = this.mendedContent(one, record);
        if (!content) settled.set(one, "unchanged");
        else if (this.options.sync) {
          const parents = record.heads.map(({ id }) => id);
          mends.add(one.author, putMemory(record.id, content, parents));
          settled.set(one, undefined);
          this.counts.updated++;
        } else {
          this.counts.outdated += Number(
            singleSpaced(content.text) !== singleSpaced(record.shown?.content?.text ?? ""),
          );
          if (one.namedBy === "content") settled.set(one, "unchanged");
        }
      } else if (one.namedBy === "content" || this.options.sync) settled.set(one, "unchanged");
    }
    for (const one of unknown) if (this.findAlike(one)) settled.set(one, "unchanged");
    const rest = memories.filter((one) => !settled.has(one));
    const { outcomes, frames } = planImport(parts, rest, this.nowMs, held);
    for (const [index, one] of rest.entries()) settled.set(one, outcomes[index]);
    return { outcomes: memories.map((one) => settled.get(one)), frames: [...frames, ...mends.all()] };
  }

  /** Once the plan is committed. */
  noteRefs(memories: readonly Followed[], isDry: boolean): void {
    const { store } = this.call.parts;
    const own = memories.filter((one) => !this.foreign.has(one));
    const refs = store.json<(number | null)[]>(
      REFS,
      JSON.stringify(own.map(({ author, id }) => id + author.workspace)),
    );
    for (const [index, one] of own.entries()) {
      const ref = refs[index];
      if (!ref) continue;
      this.refs[one.line - 1] = ref;
      if (!isDry && one.origin?.likeness !== undefined) noteLikeness(store, ref, one.origin.likeness);
    }
  }

  report(): { refs: number[]; updated: number; outdated: number } {
    return { refs: this.refs, ...this.counts };
  }

  /** Gives it the id of release 1's memory, or its own. A forget is final for an id, so a retired line returns under the next. */
  private resolve(one: Followed): MemoryRecord | undefined {
    const { records } = this.call.parts;
    const { workspace } = one.author;
    const former = one.formerId && records.find(workspace, one.formerId, MEMORY);
    if (former && !isRetired(records, former)) {
      one.id = former.id;
      return former;
    }
    for (; ; one.id = derivedRecordId(MEMORY, workspace, "", "returned", one.id)) {
      const record = records.find(workspace, one.id, MEMORY);
      if (!record || !isRetired(records, record)) return record;
    }
  }

  /** A line that has only been moved or reformatted must not undo a revision or a forget. */
  private findAlike(one: Followed): boolean {
    const { records } = this.call.parts;
    const record = one.origin?.alike
      ?.flatMap((ref) => (this.taken.has(ref) ? [] : (records.load(ref) ?? [])))
      .find(({ workspace }) => workspace === one.author.workspace);
    if (!record || !isOverruled(records, record)) return false;
    this.taken.add(record.ref);
    one.id = record.id;
    return true;
  }

  /** A key or an id in a file may name a memory that an agent wrote, or that another file brought. */
  private wasBrought(one: Followed, record: MemoryRecord): boolean {
    const { store, records } = this.call.parts;
    if (one.namedBy === "content") return true;
    const [path, importer] = [one.origin?.path, importerOf(this.call, this.options.machine)];
    if (!this.brought.has(path)) {
      const file = path === undefined ? undefined : fileAt(store, importer, path);
      this.brought.set(path, union(file?.said ?? [], file?.stale ?? []));
    }
    if (includes(this.brought.get(path) ?? [], record.ref)) return true;
    this.broughtByAny ??= broughtBy(store, importer);
    // A file that has been moved or copied says the same.
    if (includes(this.broughtByAny, record.ref))
      return (record.shown?.content?.text ?? one.memory.text) === one.memory.text;
    // No file is noted for what release 1 or another node imported. An agent's own write has its key in the frame.
    const seq = Math.floor((records.history(record).at(-1)?.slot ?? 0) / SLOTS_PER_FRAME);
    const isImported = store.sql("SELECT 1 FROM frames WHERE seq = ? AND key_hash IS NULL").get(seq) !== undefined;
    return one.namedBy === "key" && isImported;
  }

  /** Undefined if the memory says what the record does. */
  private mendedContent({ memory, origin }: Followed, record: MemoryRecord): MemoryContent | undefined {
    const current = record.shown?.content;
    if (!current) return undefined;
    const wanted = contentOf({ ...memory, at: memory.at ?? current.at }, this.nowMs);
    // Another file may say the same, and the two must not take turns.
    if (fileOf(wanted) !== fileOf(current) && !origin?.isNewFile) return undefined;
    const essence = ({ text, meta, changedAt, ...rest }: MemoryContent): string =>
      canonicalJson({ ...rest, text: singleSpaced(text), meta: origin?.isNewFile ? meta : { ...meta, file: null } });
    return essence(wanted) === essence(current) ? undefined : wanted;
  }
}
