import type { Call } from "../../call/call.js";
import { messagesFor, reportMessage } from "../../features/messages/inbox.js";
import { QUEUE } from "../../features/tasks/kinds.js";
import { countIn, tasksIn } from "../../features/tasks/queue.js";
import { type ReportParts, TaskReporter } from "../../features/tasks/report.js";
import { LIMITS } from "../../limits.js";
import type { Workspace } from "../../names.js";
import type { Brief } from "./brief.js";

type Mail = Pick<Brief, "tasks" | "messages"> & { omitted: Pick<Brief["omitted"], "tasks" | "messages"> };

function ownTasks(call: Call<ReportParts>, reporter: TaskReporter): Brief["tasks"] {
  const agent = call.agentIfAny();
  const tasks: Brief["tasks"] = [];
  for (const queue of agent ? [QUEUE.state("claimed"), QUEUE.offered(agent)] : []) {
    for (const [task] of tasksIn(reporter.reader, queue)) {
      if (tasks.length === LIMITS.preflightShown) return tasks;
      const report = reporter.report(task);
      const isHeldHere = report.holder !== null && report.holder.session === call.caller.session;
      if ((report.holder?.agent ?? report.for) === agent) tasks.push({ ...report, isHeldHere });
    }
  }
  return tasks;
}

/** The agent's tasks and unread messages. One that asks for a reply is among the open loops instead. */
export function readMail(call: Call<ReportParts>, workspace: Workspace, nowMs: number): Mail {
  const agent = call.agentIfAny();
  const reporter = new TaskReporter(call.parts, workspace);
  const { reader } = reporter;
  const tasks = ownTasks(call, reporter);
  const unread = agent
    ? messagesFor(reader, { agent, which: "unread", limit: LIMITS.listResults, nowMs }).messages
    : [];
  const plain = unread.filter(({ needsReply }) => !needsReply);
  const messages = plain.slice(-LIMITS.preflightShown).map(reportMessage);
  const unfinished = countIn(reader, QUEUE.state("open")) + countIn(reader, QUEUE.state("claimed"));
  return { tasks, messages, omitted: { tasks: unfinished - tasks.length, messages: plain.length - messages.length } };
}
