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
import type { Author, RecordId, Workspace } from "../../names.js";

export const ACTIONS = ["forget", "restore", "tag", "untag", "subject", "move"] as const;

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
  undo: (memory: MemoryRecord) => Omit<Step, "ids" | "workspace">,
): Plan {
  const amended = memories.flatMap((memory) => amendShown(memory, change).map((draft) => ({ memory, draft })));
  return {
    changed: amended.map(({ memory }) => memory),
    drafts: amended.map(({ draft }) => draft),
    undo: amended.map(({ memory }) => ({ ...undo(memory), workspace: memory.workspace, ids: [memory.id] })),
  };
}

const forget: Planner = ({ author: { workspace } }, memories) => {
  const changed = memories.filter(({ forgotten }) => !forgotten);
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

/** A copy there and a forget here, in one transaction. One in conflict stays, since the copy would have one side only. */
const move: Planner = (order, memories) => {
  const { parts, author, nowMs } = order;
  const there = { ...author, workspace: order.to as Workspace };
  const rename = (id: RecordId): RecordId =>
    derivedRecordId(MEMORY, there.workspace, "", "moved", author.workspace, id);
  const copies = memories.flatMap((original) =>
    original.shown?.content && original.conflicts.length === 0
      ? { id: rename(original.id), original, version: original.shown, rename }
      : [],
  );
  if (copies.length > 0) parts.writer.commitNow({ author: there, plan: () => planCopies(parts, there, copies, nowMs) });
  const left = forget(
    order,
    copies.map(({ original }) => original),
  );
  return {
    ...left,
    undo: [...left.undo, { workspace: there.workspace, action: "forget", ids: copies.map(({ id }) => id) }],
  };
};

export const PLANNERS: Record<Step["action"], Planner> = {
  forget,
  restore,
  move,
  tag: ({ to }, memories) =>
    amending(
      memories,
      ({ tags = [] }) => (tags.includes(to) || tags.length >= LIMITS.tags ? {} : { tags: [...tags, to] }),
      () => ({ action: "untag", to }),
    ),
  untag: ({ to }, memories) =>
    amending(
      memories,
      ({ tags }) => {
        const others = tags?.filter((tag) => tag !== to);
        return { tags: others?.length ? others : undefined };
      },
      () => ({ action: "tag", to }),
    ),
  subject: ({ to }, memories) =>
    amending(
      memories,
      () => ({ subject: to }),
      ({ shown }) => ({ action: "subject", to: shown?.content?.subject }),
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
