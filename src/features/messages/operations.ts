import * as z from "zod";
import { unknownAgents } from "../../call/agents.js";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import { confirmedShape } from "../../call/shapes.js";
import { type WriteParts, writeAnew, writeSteps } from "../../call/write.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { derivedRecordId, randomRecordId } from "../../log/ids.js";
import { type Agent, agentName } from "../../names.js";
import type { Step } from "../../records/step.js";
import { recordsIn, type WorkspaceRecords } from "../../records/workspace-records.js";
import { type ReadParts, reading } from "../guard/reading.js";
import { readShape } from "../guard/shapes.js";
import { messageFields } from "./fields.js";
import { isUnreadBy, messageSchema, messagesFor, putMessage, reportMessage, requireMessage } from "./inbox.js";
import { MESSAGE, type Message } from "./kinds.js";

function acknowledging(message: Message, agent: Agent): Step {
  return isUnreadBy(message, agent) ? putMessage(message.id, { readBy: [agent] }) : message.version;
}

export const send = operation({
  summary: "Send a message to one agent, several or all. It works offline, and the whole workspace can read it",
  access: "write",
  input: z.strictObject({ ...messageFields, ...fields.textWrite }),
  output: () => z.object({ id: z.string(), ...confirmedShape() }),
  async run(call: Call<WriteParts>, input) {
    const author = call.author(input);
    const { key, text, needsReply } = input;
    const named = [...new Set(input.to?.map(agentName))];
    call.refuseSecrets(text, input.allowSecret);
    const saved = await writeAnew(call, {
      author,
      key,
      request: ["send", text, named, needsReply, input.replyTo],
      recognises: ([change]) => change?.kind === MESSAGE,
      plan(writing) {
        const id =
          key === undefined
            ? randomRecordId(writing.random)
            : derivedRecordId(MESSAGE, author.workspace, author.agent, "", key);
        const asked = input.replyTo === undefined ? undefined : requireMessage(writing, input.replyTo);
        const to = named.length > 0 ? named : asked && [asked.version.agent];
        const message = { text, at: writing.nowMs, to, needsReply: needsReply || undefined, replyTo: asked?.id };
        return [putMessage(id, { message }), ...(asked ? [acknowledging(asked, author.agent)] : [])];
      },
      saved: (_, { changes }) => ({ id: String(changes[0]?.record) }),
    });
    return { ...saved, ...unknownAgents(recordsIn(call.parts, author.workspace), named) };
  },
});

export const inbox = operation({
  summary: "List the messages that this agent has not yet answered or acknowledged, oldest first",
  access: "read",
  input: z.strictObject({
    all: fields.flag.optional().describe("Also those that it has dealt with"),
    everyone: fields.flag.optional().describe("Every message in the workspace, whoever it is for"),
    limit: fields.limit(100, LIMITS.listResults),
    ...fields.readFields,
  }),
  output: () => z.object({ results: z.array(messageSchema()), total: z.number(), ...readShape() }),
  run(call: Call<ReadParts>, input) {
    const which = input.everyone ? "everyone" : input.all ? "received" : "unread";
    const agent = input.everyone ? undefined : call.agent();
    const reader = recordsIn(call.parts, call.workspace());
    return reading(call, [reader.workspace], input, (nowMs) => {
      const { messages, total } = messagesFor(reader, { agent, which, limit: input.limit, nowMs });
      return { results: messages.map(reportMessage), total };
    });
  },
});

export const inboxAck = operation({
  summary: "Take messages out of this agent's inbox, also those that asked for a reply",
  access: "write",
  input: z.strictObject({ ids: fields.names(LIMITS.frameChanges, LIMITS.nameChars), ...fields.writeFields }),
  output: () => z.object({ ids: z.array(z.string()), ...confirmedShape() }),
  run(call: Call<WriteParts>, { ids, ...input }) {
    const author = call.author(input);
    if (ids.length === 0) throw new FleetmemError("invalid_input", "No message is named.", "Give at least one id.");
    const named = (reader: WorkspaceRecords): Message[] => [
      ...new Map(ids.map((typed) => requireMessage(reader, typed)).map((one) => [one.id, one])).values(),
    ];
    return writeSteps(call, {
      author,
      key: input.key,
      request: ["inboxAck", ids],
      recognises: ([change]) => change?.kind === MESSAGE,
      plan: (writing) => named(writing).map((message) => acknowledging(message, author.agent)),
      saved: (reader) => ({ ids: named(reader).map(({ id }) => String(id)) }),
    });
  },
});
