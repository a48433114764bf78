import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { messageLine, taskLine } from "../workflows/preflight/item-lines.js";
import { type Hook, mailMarkOf } from "./hook.js";

/** Unread messages, and the tasks that this session holds, which it has not been shown. */
export async function mailFor(hook: Hook, seen: readonly string[]): Promise<{ mark: string; line: string }[]> {
  const ask = async () => {
    const { results: messages } = await hook.call("inbox", { limit: LIMITS.listResults }, { local: true });
    const { results: tasks } = await hook.call(
      "taskList",
      { mine: true, limit: LIMITS.preflightListed },
      { local: true },
    );
    return { messages, tasks };
  };
  const { messages, tasks } = await ask().catch((error) => {
    // A server of an earlier release has neither.
    if (!(error instanceof FleetmemError && error.code === "not_found")) hook.failed(error);
    return { messages: [], tasks: [] };
  });
  const { session } = await hook.caller();
  const own = tasks.filter(({ holder, ready }) => (holder ? holder.session === session : ready));
  return [
    ...messages.map((message) => ({ mark: mailMarkOf(message), line: messageLine(message) })),
    ...own.map((task) => ({ mark: mailMarkOf(task), line: taskLine(task, session) })),
  ]
    .filter(({ mark }) => !seen.includes(mark))
    .slice(0, LIMITS.promptMatches);
}
