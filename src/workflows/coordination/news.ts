// What a waiter is told of: found in the log after its cursor, and judged by how things stand now.
import * as z from "zod";
import type { Uses } from "../../call/parts.js";
import type { Infer } from "../../call/shapes.js";
import { placeAfter } from "../../features/changes/feed.js";
import type { Place } from "../../features/changes/feed-cursor.js";
import { DOCUMENT } from "../../features/documents/kinds.js";
import { foldPath } from "../../features/documents/path.js";
import { isUnreadBy, messagesFor, reportMessage } from "../../features/messages/inbox.js";
import { MESSAGE, type Message, messageOf } from "../../features/messages/kinds.js";
import { QUEUE, TASK } from "../../features/tasks/kinds.js";
import { knownLeases } from "../../features/tasks/leases.js";
import { isWanted, readyTasks, tasksIn, type Wanted } from "../../features/tasks/queue.js";
import { type ReportParts, TaskReporter } from "../../features/tasks/report.js";
import { findTask, loadTask, type Task } from "../../features/tasks/task.js";
import { LIMITS } from "../../limits.js";
import type { Change, Header } from "../../log/header.js";
import type { StoredFrame } from "../../log/sqlite-frames.js";
import type { Workspace } from "../../names.js";
import { foldableChanges } from "../../records/kinds.js";

export type NewsParts = ReportParts & Uses<"clock" | "frames">;

export function eventSchema() {
  const text = z.string();
  return z.object({
    type: z.enum(["message", "task", "document"]),
    id: text,
    agent: text.describe("Who sent the message, added the task or changed the document"),
    text: text.optional().describe("Of a message"),
    needsReply: z.boolean().optional(),
    replyTo: text.nullable().optional(),
    title: text.optional().describe("Of a task"),
    path: text.optional().describe("Of a document"),
  });
}

export type WaitEvent = Infer<typeof eventSchema>;

export interface Interest extends Wanted {
  workspace: Workspace;
  /** Its own changes to a document are no news to it. */
  session: string | undefined;
  /** Empty for every document. */
  paths: readonly string[];
}

/** What is looked at in one turn of the event loop. */
const FRAMES_A_TURN = 64;

/** Gathers events inside one transaction. A record is told of once. */
export class News {
  private readonly found = new Map<string, WaitEvent>();
  private readonly reporter: TaskReporter;

  constructor(
    private readonly parts: NewsParts,
    private readonly interest: Interest,
  ) {
    this.reporter = new TaskReporter(parts, interest.workspace);
  }

  get events(): WaitEvent[] {
    return [...this.found.values()];
  }

  /** What is there already, for a waiter without a cursor. */
  addStanding(): void {
    const { reader } = this.reporter;
    const { interest } = this;
    const query = {
      agent: interest.agent,
      which: "unread",
      limit: LIMITS.waitEvents,
      nowMs: this.parts.clock.now(),
    } as const;
    for (const message of messagesFor(reader, query).messages) this.addMessage(message);
    for (const { ref } of readyTasks(reader, interest, LIMITS.waitEvents)) this.addTask(loadTask(reader, ref));
  }

  /** A lease that runs out leaves no frame. Returns when the last of them was found to have. */
  addLapsed(sinceMs: number): number {
    const { reader } = this.reporter;
    const fresh = knownLeases(reader).filter(({ lapsed, expiresAt }) => lapsed && expiresAt > sinceMs);
    for (const { ref } of fresh) this.addTask(loadTask(reader, ref));
    return fresh.reduce((latest, { expiresAt }) => Math.max(latest, expiresAt), sinceMs);
  }

  /** Reads some frames after a place, and returns the place after them. */
  addFrames(from: Place): { place: Place; hasMore: boolean } {
    const { frames, records } = this.parts;
    const stored = frames.after(records.logOf(this.interest.workspace) ?? 0, from.position, FRAMES_A_TURN);
    let place = from;
    for (const one of stored) {
      if (this.found.size >= LIMITS.waitEvents) return { place, hasMore: true };
      for (const change of foldableChanges(one.frame.header) ?? []) this.addChange(one, change);
      place = placeAfter(one.position, one.frame.id);
    }
    return { place, hasMore: stored.length === FRAMES_A_TURN };
  }

  private addChange({ frame, log }: StoredFrame, { kind, record: id }: Change): void {
    const { reader } = this.reporter;
    const { records } = reader;
    const { agent, session, paths, workspace } = this.interest;
    const header = frame.header as Header;
    if (kind === MESSAGE) {
      const record = records.find(workspace, id, MESSAGE);
      const message = record && messageOf(record);
      if (message?.version.id === frame.id && isUnreadBy(message, agent)) this.addMessage(message);
    } else if (kind === TASK) {
      const task = findTask(reader, id);
      const isItsEnd = task?.closes[0]?.version.id === frame.id;
      if (!isItsEnd) this.addTask(task);
      else for (const [next] of tasksIn(reader, QUEUE.after(id))) this.addTask(next);
    } else if (kind === DOCUMENT && !(header.agent === agent && header.session === session)) {
      const row = records.row(log, id, DOCUMENT);
      const path = row && (records.subjectOf(row) ?? records.lastSubject(row));
      const isWatched = (watched: string): boolean =>
        foldPath(`${path}/`).startsWith(foldPath(watched.replace(/\/?$/, "/")));
      if (path && (paths.length === 0 || paths.some(isWatched)))
        this.found.set(id, { type: "document", id, agent: header.agent, path });
    }
  }

  private addMessage(message: Message): void {
    const { id, from, text, needsReply, replyTo } = reportMessage(message);
    this.found.set(id, { type: "message", id, agent: from, text, needsReply, replyTo });
  }

  private addTask(task: Task | undefined): void {
    if (!task || !isWanted(task, this.interest)) return;
    const { id, title, agent, ready } = this.reporter.report(task);
    if (ready) this.found.set(id, { type: "task", id, agent, title });
  }
}
