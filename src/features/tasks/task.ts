import { FleetmemError } from "../../errors.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import { type FrameId, type RecordId, shortId } from "../../names.js";
import { definitionOf } from "../../records/kinds.js";
import { isRecordOf } from "../../records/record.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { type Steps, stepsOf, TASK, type TaskContent, type TaskRecord, type TaskStep } from "./kinds.js";

/** A task whose own text is here. */
export interface Task extends Steps {
  id: RecordId;
  record: TaskRecord;
  task: TaskStep<"task">;
}

export function taskOf(record: TaskRecord | undefined): Task | undefined {
  const steps = record && stepsOf(record);
  return record && steps?.task && { ...steps, task: steps.task, id: record.id, record };
}

export function findTask({ records, workspace }: WorkspaceRecords, id: string): Task | undefined {
  return taskOf(records.find(workspace, id as RecordId, TASK));
}

export function loadTask({ records }: WorkspaceRecords, ref: number): Task | undefined {
  return taskOf(records.load(ref) as TaskRecord | undefined);
}

/** By the start of its id. `role` is how the message refers to it. */
export function requireTask({ records, workspace }: WorkspaceRecords, typed: string, role = "task"): Task {
  const record = records.findByPrefix(workspace, typed);
  const task = record && isRecordOf(record, TASK) ? taskOf(record) : undefined;
  if (task) return task;
  const cause = !record
    ? `is not in the workspace "${workspace}"`
    : record.kind !== TASK
      ? `is ${definitionOf(record.kind).noun}, not a task`
      : record.forgotten
        ? "was purged, or moved to another workspace"
        : "has not fully reached this node";
  throw new FleetmemError("not_found", `The ${role} "${typed.slice(0, 40)}" ${cause}.`, {
    text: "Find the id with `fleetmem task list`, or run `fleetmem sync` if it was added elsewhere.",
    tool: "Call task with the action list to find the id.",
  });
}

export function putStep(record: RecordId, content: TaskContent, parents: readonly FrameId[] = []): Draft {
  return { record, kind: TASK, action: ACTION.put, parents, content };
}

/** A claim or a release supersedes the earlier ones, so that a task which is often retried stays quick to read. */
export function stepsUpTo({ record }: Task, fence: number): FrameId[] {
  const isEarlier = ({ claim, release }: TaskContent = {}): boolean => ((claim ?? release)?.fence ?? Infinity) <= fence;
  return record.puts.filter(({ content }) => isEarlier(content)).map(({ id }) => id);
}

export function taskClosed(id: RecordId, close: TaskStep<"close"> | undefined): FleetmemError {
  const how = close
    ? `${close.state === "failed" ? "has failed" : `is ${close.state}`}: ${close.by?.agent ?? close.version.agent} closed it`
    : "was finished on another node, whose result has yet to arrive";
  const hint = {
    text: "`fleetmem task get ID` shows its result. To have it done again, add a new task.",
    tool: "Do not work on it. Claim another task.",
  };
  return new FleetmemError("task_closed", `The task ${shortId(id)} ${how}.`, hint, { id });
}
