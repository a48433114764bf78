import { randomBytes } from "node:crypto";
import { parseDuration } from "../../call/times.js";
import type { TaskReport } from "../../features/tasks/report.js";
import { LIMITS, MINUTE_MS } from "../../limits.js";
import { shortId } from "../../names.js";
import type { Connection } from "../connection.js";
import { firstThatFit } from "../paging.js";
import { caveats, excerpt, hangingIndent, lines } from "../render.js";
import type { Arguments, Tool } from "../tool.js";
import { type Action, runAction } from "./actions.js";

const LISTED = 50;

function shortened(task: TaskReport, maxChars?: number): TaskReport {
  const cut = (text: string | null): string | null => text && excerpt(text, maxChars);
  const late = task.late.map((end) => ({ ...end, result: end.result && excerpt(end.result) }));
  return { ...task, detail: cut(task.detail), result: cut(task.result), late };
}

function taskLines({
  id,
  title,
  detail,
  state,
  holder,
  priority,
  ready,
  after,
  blocked,
  result,
  ...task
}: TaskReport): string {
  const marks = [
    holder ? `${state} by ${holder.agent}` : ready ? "ready" : `waits for ${after.map(shortId).join(", ")}`,
    task.for && `for ${task.for}`,
    priority !== 0 && `priority ${priority}`,
  ];
  const head = `[${shortId(id)}] ${title} (${marks.filter(Boolean).join(", ")})`;
  return hangingIndent(lines(head, detail, blocked, result && `${state === "done" ? "Result" : "Reason"}: ${result}`));
}

/** The connection in the session that holds the task. */
async function holderOf(connection: Connection, { id }: Arguments): Promise<Connection> {
  const { agent, sharedSession } = connection.identity;
  let session = typeof id === "string" ? connection.held?.sessionOf(id) : undefined;
  if (sharedSession) {
    const { holder } = await connection.call("taskGet", { id });
    if (holder?.agent === agent && holder.session.includes(`-${sharedSession}/`)) session = holder.session;
  }
  return session ? connection.inSession(session) : connection;
}

async function claim(given: Connection, args: Arguments) {
  const { held, identity } = given;
  // Windows that share a session must still be two holders.
  const connection = identity.sharedSession
    ? given.inSession(`${identity.session}/${randomBytes(4).toString("hex")}`)
    : await holderOf(given, args);
  // Nothing renews it unless this server lives as long as its client.
  const lease = args.lease ?? `${held ? LIMITS.taskLeaseMs : LIMITS.taskLeaseMostMs}ms`;
  const claimed = await connection.call("taskClaim", { ...args, lease });
  const { task, fence, more } = claimed;
  given.waiting.hasClaimed = task !== null;
  if (!task)
    return { text: `No task is ready.${more ? " Some may be later: call message with wait." : ""}`, data: claimed };
  const leaseMs = parseDuration(String(lease)) ?? LIMITS.taskLeaseMs;
  held?.keep(task.id, connection.identity.session, leaseMs, () => connection.call("taskRenew", { id: task.id }));
  const term = held
    ? "while this session lives"
    : `for ${Math.floor(leaseMs / MINUTE_MS)} minutes, unless you renew it`;
  const text = lines(taskLines(task), `You hold it ${term} (fence ${fence}). End it with done, fail or release.`);
  return { text, data: claimed };
}

function ending(name: "taskDone" | "taskFail" | "taskRelease", said: string, takes: string[]): Action {
  return {
    takes: ["id", "key", ...takes],
    async run(connection, { result, ...args }) {
      const input = name === "taskFail" ? { reason: result ?? "No reason was given.", ...args } : { result, ...args };
      const data = await (await holderOf(connection, args)).call(name, input);
      connection.held?.drop(data.id);
      return { text: `${said} ${shortId(data.id)}.`, data };
    },
  };
}

async function get(connection: Connection, args: Arguments) {
  const found = await connection.call("taskGet", args);
  const data = { ...found, ...shortened(found, LIMITS.taskDetailBytes) };
  return { text: lines(taskLines(data), caveats(data)), data };
}

const ACTIONS: Record<string, Action> = {
  add: {
    takes: ["title", "detail", "after", "priority", "for", "tags", "key"],
    async run(connection, args) {
      const data = await connection.call("taskAdd", args);
      return { text: `Added the task ${shortId(data.id)}.`, data };
    },
  },
  list: {
    takes: ["id", "state", "ready", "mine", "tag"],
    async run(connection, { id, ...args }) {
      if (id !== undefined) return get(connection, { id });
      const found = await connection.call("taskList", { ...args, limit: LISTED });
      const results = firstThatFit(found.results.map((task) => shortened(task)));
      const rest =
        (found.next !== null || results.length < found.results.length) && "There are more. Narrow it with state.";
      return {
        text: lines(results.map(taskLines).join("\n") || "No tasks.", rest, caveats(found)),
        data: { ...found, results },
      };
    },
  },
  get: { takes: ["id"], run: get },
  claim: { takes: ["id", "lease", "tag", "thisNode", "key"], run: claim },
  renew: {
    takes: ["id", "lease"],
    async run(connection, args) {
      const data = await (await holderOf(connection, args)).call("taskRenew", args);
      return { text: `You hold ${shortId(data.id)} until ${data.expiresAt}.`, data };
    },
  },
  release: ending("taskRelease", "Released", []),
  done: ending("taskDone", "Finished", ["result", "writeBack"]),
  fail: ending("taskFail", "Failed", ["result", "reason"]),
  cancel: {
    takes: ["id", "result", "reason", "key"],
    async run(connection, { result, ...args }) {
      const data = await connection.call("taskCancel", { reason: result, ...args });
      return { text: `Cancelled ${shortId(data.id)}.`, data };
    },
  },
};

export const task: Tool = {
  name: "task",
  description: "Divide work. Claim a task before you start it: only one agent can hold it.",
  effect: "adds",
  operations: ["taskAdd", "taskList"],
  fields: () => ({
    action: { type: "string", enum: Object.keys(ACTIONS), isRequired: true },
    id: { type: "string", description: "Omit to claim the most urgent" },
    title: "",
    detail: "",
    after: "Tasks to finish first",
    priority: "Higher is sooner",
    for: "An agent",
    result: { type: "string", description: "For done or fail" },
  }),
  unlisted: ["state", "ready", "mine", "tag", "tags", "lease", "reason", "writeBack", "thisNode", "key"],
  run: async (connection, args) => runAction(ACTIONS, connection, args),
};
