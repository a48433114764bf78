import type { TaskReport } from "./report.js";

export const TASK_LIST_PATH = "core/tasks.md";

/** Tells the list from a file that a person wrote, so that `state init --from` a mirror does not take it in. */
export const TASK_LIST_MARK = "<!-- Written by fleetmem state mirror. Change it with fleetmem task. -->";

const HEADINGS = { claimed: "Claimed", open: "Open", failed: "Failed", done: "Done", cancelled: "Cancelled" };

/** Later lines are indented, so that no text can pass for a task of its own. */
const indented = (text: string): string => text.trim().replace(/\r\n?|\n/g, "\n    ");

function entryOf({ id, title, state, holder, priority, after, result, blocked, ...task }: TaskReport): string {
  const marks = [
    id.slice(0, 12),
    holder?.agent,
    task.for && `for ${task.for}`,
    priority !== 0 && `priority ${priority}`,
    after.length > 0 && `after ${after.map((other) => other.slice(0, 12)).join(", ")}`,
  ];
  const notes = [task.detail, blocked, result].flatMap((note) => (note ? `\n  - ${indented(note)}` : []));
  return `- [${state === "done" ? "x" : " "}] ${indented(title)} (${marks.filter(Boolean).join("; ")})${notes.join("")}`;
}

/** The tasks as one Markdown page. */
export function taskListPage(tasks: readonly TaskReport[]): string {
  const sections = Object.entries(HEADINGS).flatMap(([state, heading]) => {
    const entries = tasks.filter((task) => task.state === state).map(entryOf);
    return entries.length > 0 ? [`## ${heading}`, entries.join("\n")] : [];
  });
  return `${[TASK_LIST_MARK, "# Tasks", ...sections].join("\n\n")}\n`;
}
