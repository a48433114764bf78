import { FleetmemError } from "../../errors.js";
import { type RecordId, shortId } from "../../names.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { QUEUE, TASK } from "./kinds.js";
import { findTask, type Task } from "./task.js";

/** Follows tasks' dependencies within one transaction, and looks at each task once. */
export class Dependencies {
  /** Why each task will never be done, or null if it may be. */
  private readonly dooms = new Map<string, string | null>();

  constructor(private readonly reader: WorkspaceRecords) {}

  /** Those that it waits for directly, and that are not done. */
  pending({ task }: Task): string[] {
    return (task.after ?? []).filter((id) => findTask(this.reader, id)?.closes[0]?.state !== "done");
  }

  /** Why it can never become ready, if so. */
  obstacleOf({ task }: Task): string | null {
    for (const id of task.after ?? []) {
      const doom = this.doomOf(id);
      if (doom) return `It depends on ${doom}, so it will never be ready.`;
    }
    return null;
  }

  /** With a stack of its own, since a chain may be longer than the call stack. */
  private doomOf(first: string): string | null {
    const { dooms, reader } = this;
    const entered = new Map<string, readonly string[]>();
    for (const stack = [first]; stack.length > 0; ) {
      const id = stack.at(-1) as string;
      const after = entered.get(id);
      if (after && !dooms.has(id)) {
        // A dependency with no answer by now is further down the stack.
        const causes = after.map((other) =>
          dooms.has(other) ? dooms.get(other) : `a circle through ${shortId(other)}`,
        );
        dooms.set(id, causes.find(Boolean) ?? null);
      }
      if (dooms.has(id)) {
        stack.pop();
        continue;
      }
      const task = findTask(reader, id);
      const state = task?.closes[0]?.state;
      const named = `the task ${shortId(id)}`;
      if (!task) {
        const isGone = reader.records.find(reader.workspace, id as RecordId, TASK)?.forgotten;
        dooms.set(id, isGone ? `${named}, which was purged or moved` : null);
      } else if (state) {
        dooms.set(id, state === "done" ? null : `${named}, which ${state === "failed" ? "failed" : "was cancelled"}`);
      } else {
        entered.set(id, task.task.after ?? []);
        stack.push(...(task.task.after ?? []).filter((other) => !entered.has(other)));
      }
    }
    return dooms.get(first) ?? null;
  }
}

/** Only a task with a chosen id, from a key or an import, can be named by those that it waits for. */
export function refuseCircle(reader: WorkspaceRecords, id: RecordId, after: readonly string[]): void {
  const { store, records, workspace } = reader;
  const isAwaited = store
    .sql("SELECT 1 FROM queues WHERE log = ? AND name = ?")
    .get(records.logOf(workspace), QUEUE.after(id));
  const reached = new Map(after.map((other) => [other, other]));
  for (const [other, through] of reached) {
    if (other === id) {
      const how = through === id ? "itself" : `the task ${shortId(through)}, which waits for it in turn`;
      const hint = "Take one of the dependencies out of the circle.";
      throw new FleetmemError(
        "invalid_input",
        `The dependency is circular: ${shortId(id)} would wait for ${how}.`,
        hint,
      );
    }
    for (const next of isAwaited ? (findTask(reader, other)?.task.after ?? []) : [])
      if (!reached.has(next)) reached.set(next, through);
  }
}
