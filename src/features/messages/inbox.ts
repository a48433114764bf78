import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { isoTime } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Draft } from "../../log/compose.js";
import { ACTION, KIND } from "../../log/header.js";
import { nextTime } from "../../log/hybrid-time.js";
import type { Agent, RecordId } from "../../names.js";
import { isRecordOf } from "../../records/record.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { MESSAGE, type Message, type MessageContent, type MessageRecord, messageOf, QUEUE } from "./kinds.js";

export function messageSchema() {
  return z.object({
    id: z.string(),
    from: z.string(),
    to: z.array(z.string()).describe("Empty for a message to all"),
    text: z.string(),
    needsReply: z.boolean(),
    replyTo: z.string().nullable(),
    at: z.string(),
    readBy: z.array(z.string()).describe("The agents that have answered or acknowledged it"),
  });
}

export type MessageReport = Infer<typeof messageSchema>;

export function reportMessage({
  id,
  version,
  to = [],
  text,
  needsReply = false,
  replyTo,
  at,
  readBy,
}: Message): MessageReport {
  return { id, from: version.agent, to, text, needsReply, replyTo: replyTo ?? null, at: isoTime(at), readBy };
}

export function putMessage(record: RecordId, content: MessageContent): Draft {
  return { record, kind: MESSAGE, action: ACTION.put, parents: [], content };
}

export function isUnreadBy({ to, readBy, version }: Message, agent: Agent): boolean {
  return (to ? to.includes(agent) : version.agent !== agent) && !readBy.includes(agent);
}

export function requireMessage({ records, workspace }: WorkspaceRecords, typed: string): Message {
  const record = records.findByPrefix(workspace, typed);
  const message = record && isRecordOf(record, MESSAGE) && messageOf(record);
  if (message) return message;
  throw new FleetmemError(
    "not_found",
    `The workspace "${workspace}" has no message with the id "${typed.slice(0, 40)}".`,
    {
      text: "Find the id with `fleetmem inbox --all`.",
      tool: "Call message with the action read to find the id.",
    },
  );
}

const IN_QUEUE = "SELECT ref, at FROM queues q WHERE log = @log AND name = @own";
const TO_ALL = `SELECT ref, at FROM queues q WHERE log = @log AND name = '${QUEUE.to("")}' AND rank = 0 AND at >= @since`;
const SELECTIONS = {
  unread: `${IN_QUEUE} UNION ALL ${TO_ALL} AND NOT EXISTS (SELECT 1 FROM queues WHERE ref = q.ref AND name = @read)`,
  received: `${IN_QUEUE} UNION ALL ${TO_ALL} AND (SELECT agent FROM records WHERE ref = q.ref) <> @agent`,
  everyone: `SELECT ref, born AS at FROM records WHERE log = @log AND kind = ${MESSAGE} AND kind <> ${KIND.memory} AND live = 1`,
};

export interface InboxQuery {
  agent: Agent | undefined;
  which: keyof typeof SELECTIONS;
  limit: number;
  nowMs: number;
}

/** Oldest first. Past the limit it keeps the oldest of the unread, and otherwise the newest. */
export function messagesFor(reader: WorkspaceRecords, query: InboxQuery): { messages: Message[]; total: number } {
  const { store, records, workspace } = reader;
  const { agent = "", which, limit, nowMs } = query;
  const isUnread = which === "unread";
  const rows = store
    .values<[ref: number, total: number]>(
      `SELECT ref, count(*) OVER () FROM (${SELECTIONS[which]}) ORDER BY at ${isUnread ? "ASC" : "DESC"} LIMIT @limit`,
    )
    .all({
      ...{ log: records.logOf(workspace) ?? 0, agent, limit, read: QUEUE.read(agent) },
      own: isUnread ? QUEUE.unread(agent) : QUEUE.to(agent),
      since: isUnread ? nextTime(0, nowMs - LIMITS.broadcastLifeMs) : 0,
    });
  const messages: Message[] = [];
  let chars = 0;
  for (const [ref] of rows) {
    const message = messageOf(records.load(ref) as MessageRecord);
    if (message) messages.push(message);
    chars += message?.text.length ?? 0;
    if (chars > LIMITS.documentPageChars) break;
  }
  return { messages: isUnread ? messages : messages.reverse(), total: rows[0]?.[1] ?? 0 };
}
