import type { MessageReport } from "../../features/messages/inbox.js";
import type { TaskReport } from "../../features/tasks/report.js";

/** A record as a model is shown it, in the brief or beside a prompt. */
export interface ShownItem {
  id: string;
  name: string;
  text: string;
  agent: string;
  at: string;
  changedAt: string;
  newer?: string | undefined;
}

/** Stays one line of plain text, whatever a file name, a commit message or a record holds. */
export function plainLine(text: string): string {
  return text.replace(/(?:[^\P{Cc}\t]|[\u2028-\u202e\u2066-\u2069])+/gu, " ");
}

/** Stored text is quoted or indented, so that none of it can pass for one of the brief's own headings. */
export function linesOf(text: string): string[] {
  return text
    .trimEnd()
    .split(/\r\n|[\r\n\u2028\u2029]/)
    .map(plainLine);
}

/** A server of release 1 sends no `changedAt`. */
export const creditOf = ({ agent, at, changedAt = at }: ShownItem): string => `${agent}, ${changedAt.slice(0, 10)}`;

export function memoryLine(item: ShownItem): string {
  const outdated = item.newer ? `, may be outdated by ${item.newer.slice(0, 8)}` : "";
  return `- ${plainLine(item.name)} (${creditOf(item)}, id ${item.id.slice(0, 8)}${outdated}): ${linesOf(item.text).join("\n  > ")}`;
}

/** The most of a message's text, or a task's title, that a line holds. */
const MAIL_CHARS = 400;

const clipped = (text: string): string =>
  linesOf(text.length > MAIL_CHARS ? `${text.slice(0, MAIL_CHARS).toWellFormed()}… (cut short)` : text).join("\n  > ");

export function messageLine({ id, from, at, needsReply, text }: MessageReport): string {
  const marks = [at.slice(0, 10), `id ${id.slice(0, 8)}`, ...(needsReply ? ["needs your reply"] : [])];
  return `- Message from ${plainLine(from)} (${marks.join(", ")}): ${clipped(text)}`;
}

/** One of the reader's own tasks. Two windows of one agent are two holders, so it says whose it is. */
export function taskLine({ id, title, holder, ready, blocked }: TaskReport, session: string | undefined): string {
  const held = holder?.session === session ? "you hold it" : "another of your sessions has claimed it";
  const standing = holder
    ? held
    : ready
      ? "for you, ready to claim"
      : `for you, ${blocked ? "never ready" : "waits for others"}`;
  return `- Task (id ${id.slice(0, 8)}, ${standing}): ${clipped(title)}`;
}
