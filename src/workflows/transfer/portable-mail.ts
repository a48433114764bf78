// Tasks and messages in an export. A claim stays behind, since only its voters could honour it.
import * as z from "zod";
import * as fields from "../../call/fields.js";
import { parseInput } from "../../call/input.js";
import { isoTime } from "../../clock.js";
import { messageFields } from "../../features/messages/fields.js";
import { MESSAGE, type MessageContent, type MessageRecord, messageOf } from "../../features/messages/kinds.js";
import { result, taskFields } from "../../features/tasks/fields.js";
import { ENDS, fenceOf, stepsOf, TASK, type TaskContent, type TaskRecord } from "../../features/tasks/kinds.js";
import { LIMITS } from "../../limits.js";
import { agentName, sessionName } from "../../names.js";
import { type Fields, present } from "./formats/entry.js";
import { type AuthorOf, name, type Recreation, recordId } from "./incoming-state.js";

const common = { id: recordId, at: fields.time, agent: name, session: name, workspace: name };

const taskSchema = z.object({
  ...taskFields,
  ...common,
  after: z.array(recordId).max(LIMITS.taskDependencies).optional(),
  state: z.enum(["open", ...ENDS]).optional(),
  result,
  fence: fields.count.optional(),
  closedBy: z.object({ agent: z.string(), session: z.string() }).optional(),
});

const messageSchema = z.object({
  ...messageFields,
  ...common,
  replyTo: recordId.optional(),
  readBy: fields.agents.optional(),
});

export function taskFieldsOf(record: TaskRecord): Fields {
  const { task, closes } = stepsOf(record);
  const [close] = closes;
  const { version, at = 0, ...asked } = task ?? {};
  const closedBy = close && (close.by ?? { agent: close.version.agent, session: close.version.session });
  return present({
    ...asked,
    at: isoTime(at),
    state: close?.state ?? "open",
    result: close?.result,
    fence: close && fenceOf(close),
    closedBy,
  });
}

export function parseTask(given: Fields, authorOf: AuthorOf): Recreation {
  const {
    id,
    agent,
    session,
    workspace,
    state = "open",
    result,
    fence,
    closedBy,
    ...task
  } = parseInput(taskSchema, given);
  const author = authorOf({ agent, session, workspace });
  const by = {
    agent: agentName(closedBy?.agent ?? author.agent),
    session: sessionName(closedBy?.session ?? author.session),
  };
  const content: TaskContent = {
    task: { ...task, for: task.for && agentName(task.for) },
    ...(state !== "open" && { close: { state, result, fence, by } }),
  };
  return { author, id, kind: TASK, content, rivals: [] };
}

export function messageFieldsOf(record: MessageRecord): Fields {
  const { id, version, at = 0, readBy = [], ...message } = messageOf(record) ?? {};
  return { ...message, at: isoTime(at), ...(readBy.length > 0 && { readBy }) };
}

export function parseMessage(given: Fields, authorOf: AuthorOf): Recreation {
  const { id, agent, session, workspace, readBy, to, ...message } = parseInput(messageSchema, given);
  const content: MessageContent = {
    message: { ...message, to: to?.length ? to.map(agentName) : undefined },
    readBy: readBy?.map(agentName),
  };
  return { author: authorOf({ agent, session, workspace }), id, kind: MESSAGE, content, rivals: [] };
}
