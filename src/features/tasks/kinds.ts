import * as z from "zod";
import { epochMs } from "../../records/content.js";
import type { KindDefinition } from "../../records/kinds.js";
import type { QueueEntry, RecordKind, RecordState, Version } from "../../records/model.js";

declare module "../../records/kinds.js" {
  interface KindNames {
    task: "listed";
  }
}

export const ENDS = ["done", "failed", "cancelled"] as const;

/** Of a claim in a vault, and its end. Its `fence` then only orders that node's own claims. */
const thisNode = z.boolean().optional();

/** The fence that a step has among nodes, and that its holder is shown. */
export function fenceOf<Fence>({
  fence,
  thisNode,
}: {
  fence?: Fence;
  thisNode?: boolean | undefined;
}): Fence | 0 | undefined {
  return thisNode ? 0 : fence;
}

/** A put holds one step: the task itself, a claim, a release or its end. An import's holds the first and the last. */
const schema = z.object({
  task: z
    .object({
      title: z.string(),
      at: epochMs,
      detail: z.string().optional(),
      priority: z.int().optional(),
      after: z.array(z.string()).optional(),
      for: z.string().optional(),
      tags: z.array(z.string()).optional(),
    })
    .optional(),
  claim: z
    .object({
      fence: z.int(),
      leaseMs: z.int(),
      expiresAt: epochMs,
      /** Its node was its own voter, so no other voter knows of it. */
      alone: z.boolean().optional(),
      thisNode,
    })
    .optional(),
  release: z.object({ fence: z.int() }).optional(),
  close: z
    .object({
      state: z.enum(ENDS),
      /** Absent for a cancel. */
      fence: z.int().optional(),
      thisNode,
      result: z.string().optional(),
      /** The frame of its write-back. */
      writeBack: z.string().optional(),
      /** Who closed it, where an import has written this. */
      by: z.object({ agent: z.string(), session: z.string() }).optional(),
    })
    .optional(),
});

export type TaskContent = z.infer<typeof schema>;
export const TASK: RecordKind<TaskContent> = 8;
export type TaskRecord = RecordState<typeof TASK>;

/** One step, with the version that holds it. */
export type TaskStep<Name extends keyof TaskContent> = NonNullable<TaskContent[Name]> & {
  version: Version<typeof TASK>;
};

/** What a task's steps come to, in whatever order they arrived. */
export interface Steps {
  /** Undefined until its body has arrived. */
  task: TaskStep<"task"> | undefined;
  /** The claim with the highest fence, unless it was released. */
  claim: TaskStep<"claim"> | undefined;
  /** The highest fence first. That one is the result, and any others came late. */
  closes: TaskStep<"close">[];
  highestFence: number;
}

export function stepsOf({ puts }: TaskRecord): Steps {
  // Earliest first, so that of equals the earliest counts.
  const all = <Name extends keyof TaskContent>(name: Name): TaskStep<Name>[] =>
    puts
      .flatMap((version) => (version.content?.[name] ? { ...version.content[name], version } : []))
      .reverse() as never;
  const byFence = (a: { fence?: number | undefined }, b: typeof a): number => (b.fence ?? -1) - (a.fence ?? -1);
  const [claims, releases, closes] = [
    all("claim").sort(byFence),
    all("release"),
    all("close").sort((a, b) => (fenceOf(b) ?? -1) - (fenceOf(a) ?? -1)),
  ];
  const [claim] = claims;
  return {
    task: all("task")[0],
    claim: claim && releases.every(({ fence }) => fence < claim.fence) ? claim : undefined,
    closes,
    highestFence: [...claims, ...releases, ...closes].reduce((most, { fence = 0 }) => Math.max(most, fence), 0),
  };
}

export function isClosed(record: TaskRecord | undefined): boolean {
  return record !== undefined && (record.forgotten || record.puts.some(({ content }) => content?.close));
}

/** The queues that tasks stand in. */
export const QUEUE = {
  /** By state, the most urgent first. */
  state: (state: string): string => `task/${state}`,
  /** The open ones that are for this agent, or with "" for anyone. */
  offered: (agent: string): string => `task/for/${agent}`,
  /** The unfinished ones that wait for this one. */
  after: (id: string): string => `task/after/${id}`,
  /** The claimed ones. `rank` is the fence, and `at` the end of the first lease. */
  lease: "task/lease",
};

function queuesOf({ task, claim, closes: [close] }: Steps): QueueEntry[] {
  if (!task) return [];
  const place = { rank: 0 - (task.priority ?? 0), at: task.version.time };
  if (close) return [{ name: QUEUE.state(close.state), ...place }];
  const names = claim ? [QUEUE.state("claimed")] : [QUEUE.state("open"), QUEUE.offered(task.for ?? "")];
  const entries = [...names, ...(task.after ?? []).map(QUEUE.after)].map((name) => ({ name, ...place }));
  return claim ? [...entries, { name: QUEUE.lease, rank: claim.fence, at: claim.expiresAt }] : entries;
}

const HEADS = { done: "Done", failed: "Failed", cancelled: "Cancelled" };

function stepText({ task, claim, release, close }: TaskContent): string {
  if (task) return `added: ${task.title}`;
  const fence = fenceOf(claim ?? release ?? close ?? {});
  return `${close?.state ?? (claim ? "claimed" : "released")}${fence === undefined ? "" : `, fence ${fence}`}`;
}

export const taskKind: KindDefinition<typeof TASK> = {
  number: TASK,
  name: "task",
  noun: "a task",
  schema,
  describe: (content) => ({
    subject: "task",
    text: [stepText(content), content.close?.result ?? []].flat().join("\n"),
  }),
  listing(_, record) {
    const steps = stepsOf(record);
    const { task, closes } = steps;
    const [close] = closes;
    const result = close?.result && `${close.state === "done" ? "Result" : "Reason"}: ${close.result}`;
    const lines = [`${close ? HEADS[close.state] : "To do"}: ${task?.title ?? ""}`, result, task?.detail];
    return {
      text: lines.filter(Boolean).join("\n"),
      tags: task?.tags ?? [],
      queues: queuesOf(steps),
      ...(task && { at: task.at }),
    };
  },
  step: stepText,
  isListed: true,
  isCumulative: true,
};
