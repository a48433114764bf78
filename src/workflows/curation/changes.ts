import type { CommitParts } from "../../call/write.js";
import { planCopies } from "../../features/memory/copy.js";
import { forgetDraft } from "../../features/memory/forget.js";
import { MEMORY } from "../../features/memory/kinds.js";
import type { MemoryRecord } from "../../features/memory/memory.js";
import { amendShown } from "../../features/memory/remember.js";
import { lastRestored, planRestores, restoredId, retainedVersion } from "../../features/memory/restore.js";
import { LIMITS } from "../../limits.js";
import type { Draft } from "../../log/compose.js";
import { derivedRecordId } from "../../log/ids.js";
import { type Author, foldName, type RecordId, type Workspace } from "../../names.js";
import { isSameContent } from "../../records/content.js";

export const ACTIONS = ["forget", "restore", "tag", "untag", "subject", "move", "unmove"] as const;

/** One call of `curate`. */
export interface Step {
  workspace: string;
  action: (typeof ACTIONS)[number];
  ids: string[];
  to?: string | undefined;
}

/** What an action does to the memories of one frame. */
export interface Plan {
  /** Those that it changes, as they were. */
  changed: MemoryRecord[];
  drafts: Draft[];
  undo: Step[];
}

export interface Order {
  parts: CommitParts;
  author: Author;
  /** The tag, the subject or the workspace. */
  to: string;
  nowMs: number;
}

type Planner = (order: Order, memories: readonly MemoryRecord[]) => Plan;

const idsOf = (memories: readonly MemoryRecord[]): string[] => memories.map(({ id }) => id);

function amending(
  memories: readonly MemoryRecord[],
  change: Parameters<typeof amendShown>[1],
  undo: (memory: MemoryRecord) => Omit<Step, "ids" | "workspace">[],
): Plan {
  const amended = memories.flatMap((memory) => amendShown(memory, change).map((draft) => ({ memory, draft })));
  return {
    changed: amended.map(({ memory }) => memory),
    drafts: amended.map(({ draft }) => draft),
    undo: amended.flatMap(({ memory }) =>
      undo(memory).map((step) => ({ ...step, workspace: memory.workspace, ids: [memory.id] })),
    ),
  };
}

/** One in conflict stays, since a copy of it would have one side only. */
const isWhole = ({ shown, conflicts }: MemoryRecord): boolean => shown?.content !== undefined && conflicts.length === 0;

const forget: Planner = ({ author: { workspace } }, memories) => {
  const changed = memories.filter(isWhole);
  return { changed, drafts: changed.map(forgetDraft), undo: [{ workspace, action: "restore", ids: idsOf(changed) }] };
};

const restore: Planner = ({ parts, author, nowMs }, memories) => {
  const { workspace } = author;
  const latest = new Map(memories.map((memory) => lastRestored(parts.records, memory)).map((last) => [last.id, last]));
  const forgotten = [...latest.values()].flatMap((original) => {
    const version = original.forgotten && retainedVersion(parts.records, original);
    return version ? { original, version } : [];
  });
  const changed = forgotten.map(({ original }) => original);
  const ids = changed.map(({ id }) => restoredId(workspace, id));
  return {
    changed,
    drafts: planRestores(parts, author, forgotten, nowMs),
    undo: [{ workspace, action: "forget", ids }],
  };
};

const movedId = (from: Workspace, to: Workspace, id: RecordId): RecordId =>
  derivedRecordId(MEMORY, to, "", "moved", from, id);

/** A copy there and a forget here, in one transaction. */
const move: Planner = (order, memories) => {
  const { parts, author, to, nowMs } = order;
  const there = { ...author, workspace: to as Workspace };
  const rename = (id: RecordId): RecordId => movedId(author.workspace, there.workspace, id);
  const left = forget(order, memories);
  const copies = left.changed.flatMap((original) =>
    original.shown ? { id: rename(original.id), original, version: original.shown, rename } : [],
  );
  if (copies.length > 0) parts.writer.commitNow({ author: there, plan: () => planCopies(parts, there, copies, nowMs) });
  return { ...left, undo: [{ workspace: author.workspace, action: "unmove", ids: idsOf(left.changed), to }] };
};

/** Takes the ids from before the move. One that has been changed or forgotten since stays as it is. */
const unmove: Planner = (order, memories) => {
  const { parts, author, to } = order;
  const there = { ...author, workspace: to as Workspace };
  const untouched = memories.flatMap((original) => {
    const copy = parts.records.find(there.workspace, movedId(author.workspace, there.workspace, original.id), MEMORY);
    const [now, before] = [copy?.shown?.content, retainedVersion(parts.records, original)?.content];
    return copy && isWhole(copy) && now && before && isSameContent(now, before) ? { original, copy } : [];
  });
  if (untouched.length > 0)
    parts.writer.commitNow({ author: there, plan: () => untouched.map(({ copy }) => forgetDraft(copy)) });
  const back = restore(
    order,
    untouched.map(({ original }) => original),
  );
  return { ...back, undo: back.undo.map((step) => ({ ...step, action: "move", to })) };
};

/** In any letter case, as the filters take it. */
const untag: Planner = ({ to }, memories) => {
  const isMeant = (tag: string): boolean => foldName(tag) === foldName(to);
  return amending(
    memories,
    ({ tags }) => {
      const others = tags?.filter((tag) => !isMeant(tag));
      return { tags: others?.length ? others : undefined };
    },
    ({ shown }) => (shown?.content?.tags ?? []).filter(isMeant).map((tag) => ({ action: "tag", to: tag })),
  );
};

export const PLANNERS: Record<Step["action"], Planner> = {
  forget,
  restore,
  move,
  unmove,
  untag,
  tag: ({ to }, memories) =>
    amending(
      memories,
      ({ tags = [] }) =>
        tags.some((tag) => foldName(tag) === foldName(to)) || tags.length >= LIMITS.tags ? {} : { tags: [...tags, to] },
      () => [{ action: "untag", to }],
    ),
  subject: ({ to }, memories) =>
    amending(
      memories,
      () => ({ subject: to }),
      ({ shown }) => [{ action: "subject", to: shown?.content?.subject }],
    ),
};

/** Steps that differ only in their ids become one. */
export function merged(steps: readonly Step[]): Step[] {
  const alike = new Map<string, Step>();
  for (const { ids, ...rest } of steps) {
    const name = JSON.stringify(rest);
    const step = alike.get(name) ?? { ...rest, ids: [] };
    step.ids.push(...ids);
    if (step.ids.length > 0) alike.set(name, step);
  }
  return [...alike.values()];
}
