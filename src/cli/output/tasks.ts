import type { TaskReport } from "../../features/tasks/report.js";
import { shortId } from "../../names.js";
import { duration, indent, lines, oneLine, table } from "./layout.js";
import { style } from "./terminal.js";

/** A holder may have renewed since this node last heard. */
export function leaseLeft(expiresAt: string | null): string {
  const leftSec = (Date.parse(expiresAt ?? "") - Date.now()) / 1000;
  return leftSec > 0 ? `${duration(leftSec)} left` : "may have run out";
}

function noteOf({ state, holder, ready, blocked, after, expiresAt, ...task }: TaskReport): string {
  if (holder) return state === "claimed" ? `${holder.agent}, ${leaseLeft(expiresAt)}` : holder.agent;
  const waits = blocked ? "never ready" : !ready && `after ${after.map(shortId).join(", ")}`;
  return [task.for && `for ${task.for}`, waits].filter(Boolean).join(", ");
}

export function renderTasks(tasks: readonly TaskReport[]): string {
  const rows = tasks.map((task) => [shortId(task.id), task.state, task.priority, noteOf(task), oneLine(task.title)]);
  const blocked = tasks.flatMap(({ id, blocked }) => (blocked ? style.yellow(`${shortId(id)}: ${blocked}`) : []));
  return lines(table(rows, ["ID", "STATE", "PRIORITY", "NOTE", "TITLE"]), blocked);
}

export function renderTask(task: TaskReport): string {
  const { id, title, detail, state, holder, fence, after, result, priority, tags, blocked, expiresAt, late } = task;
  const fields = Object.entries({
    state,
    holder: holder && `${holder.agent} (session ${holder.session}, on ${holder.node})`,
    fence,
    lease: state === "claimed" && leaseLeft(expiresAt),
    priority,
    for: task.for,
    after: after.map(shortId).join(", "),
    tags: tags.join(", "),
    "added by": task.agent,
  }).flatMap(([name, value]) => (value ? [[style.dim(name), String(value)]] : []));
  return lines(
    `${style.cyan(shortId(id))}  ${oneLine(title)}`,
    indent(table(fields)),
    blocked && style.yellow(blocked),
    detail ? ["", indent(detail)] : [],
    result ? ["", state === "done" ? "Result:" : "Reason:", indent(result)] : [],
    late.flatMap((end) => ["", `Late: ${end.state}, by ${end.holder.agent}`, end.result && indent(end.result)]),
  );
}
