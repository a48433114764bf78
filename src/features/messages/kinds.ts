import * as z from "zod";
import { epochMs } from "../../records/content.js";
import type { KindDefinition } from "../../records/kinds.js";
import type { RecordKind, RecordState, Version } from "../../records/model.js";

declare module "../../records/kinds.js" {
  interface KindNames {
    message: "unlisted";
  }
}

/** A put holds the message, or the agents that have dealt with it. An import's holds both. */
const schema = z.object({
  message: z
    .object({
      text: z.string(),
      at: epochMs,
      /** Absent for a message to all. */
      to: z.array(z.string()).optional(),
      needsReply: z.boolean().optional(),
      replyTo: z.string().optional(),
    })
    .optional(),
  readBy: z.array(z.string()).optional(),
});

export type MessageContent = z.infer<typeof schema>;
export const MESSAGE: RecordKind<MessageContent> = 9;
export type MessageRecord = RecordState<typeof MESSAGE>;

export interface Message extends NonNullable<MessageContent["message"]> {
  id: MessageRecord["id"];
  version: Version<typeof MESSAGE>;
  readBy: string[];
}

/** Undefined until its text has arrived, and once it is purged. */
export function messageOf({ id, puts }: MessageRecord): Message | undefined {
  const version = puts.findLast(({ content }) => content?.message);
  const readBy = [...new Set(puts.flatMap(({ content }) => content?.readBy ?? []))].sort();
  return version?.content?.message && { ...version.content.message, id, version, readBy };
}

/** The queues that messages stand in. For one to all, the agent is "". */
export const QUEUE = {
  to: (agent: string): string => `message/to/${agent}`,
  unread: (agent: string): string => `message/unread/${agent}`,
  /** Those to all that the agent has sent or dealt with. */
  read: (agent: string): string => `message/read/${agent}`,
};

function queueNames({ to, readBy, version }: Message): string[] {
  if (!to) return [QUEUE.to(""), ...[version.agent, ...readBy].map(QUEUE.read)];
  return [...to.map(QUEUE.to), ...to.filter((agent) => !readBy.includes(agent)).map(QUEUE.unread)];
}

export const messageKind: KindDefinition<typeof MESSAGE> = {
  number: MESSAGE,
  name: "message",
  noun: "a message",
  schema,
  describe: ({ message }) => ({ subject: "message", text: message?.text ?? null }),
  listing(_, record) {
    const message = messageOf(record);
    if (!message) return {};
    const { text, at, version } = message;
    return { text, at, queues: queueNames(message).map((name) => ({ name, rank: 0, at: version.time })) };
  },
  step: ({ message }) => (message ? `sent to ${message.to?.join(", ") ?? "all"}` : "acknowledged"),
  isCumulative: true,
};
