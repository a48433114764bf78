import { parseDuration } from "../../call/times.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import type { WaitEvent } from "../../workflows/coordination/news.js";
import type { Connection } from "../connection.js";
import { firstThatFit, paged } from "../paging.js";
import { caveats, excerpt, hangingIndent, lines } from "../render.js";
import type { Answer, Arguments, Tool } from "../tool.js";
import { type Action, runAction } from "./actions.js";

const HOW = "Answer with send and that id, or clear it with ack.";

function messageLine(id: string, from: string, { text = "", needsReply, replyTo }: Partial<WaitEvent>): string {
  const marks = [`from ${from}`, replyTo && `answers ${shortId(replyTo)}`, needsReply && "needs a reply"];
  return hangingIndent(`[${shortId(id)}] message (${marks.filter(Boolean).join(", ")}): ${text}`);
}

function eventLine(event: WaitEvent): string {
  const { type, id, agent, title, path } = event;
  if (type === "message") return messageLine(id, agent, event);
  return hangingIndent(
    type === "task" ? `[${shortId(id)}] task ready to claim: ${title}` : `${agent} changed ${path}.`,
  );
}

function answerWith(all: readonly WaitEvent[], cursor: string): Answer {
  const share = LIMITS.mcpResultBytes / 4 / Math.max(all.length, 1);
  const events = all.map((one) => ({
    ...one,
    text: one.text && excerpt(one.text, share),
    title: one.title && excerpt(one.title, share),
  }));
  const how = events.some(({ type }) => type === "message") && HOW;
  return {
    text: lines(events.map(eventLine).join("\n") || "Nothing new came. You can wait again.", how),
    data: { events, cursor },
  };
}

/** In short turns, so that it ends soon after its client has gone or its token is revoked. */
async function wait(connection: Connection, { timeout, ...args }: Arguments): Promise<Answer> {
  const asked = typeof timeout === "number" ? timeout * 1000 : parseDuration(String(timeout));
  const endsAt = performance.now() + Math.min(asked ?? LIMITS.waitMs, LIMITS.remoteWaitMs);
  const { waiting, signal } = connection;
  // An agent that has been taking tasks wants the next, though it was told of that one before.
  if (waiting.hasClaimed && args.after === undefined) {
    waiting.hasClaimed = false;
    const { results } = await connection.call("taskList", { ready: true, tag: args.tag, limit: LIMITS.waitEvents });
    const events = results.map(({ id, agent, title }) => ({ type: "task" as const, id, agent, title }));
    if (events.length > 0 && waiting.cursor) return answerWith(events, waiting.cursor);
  }
  for (let after = args.after ?? waiting.cursor; ; ) {
    const turnMs = Math.ceil(Math.min(Math.max(endsAt - performance.now(), 1), LIMITS.waitPollMs));
    const { events, cursor } = await connection.call("wait", { ...args, after, timeout: `${turnMs}ms` });
    // Nobody reads the answer to a cancelled call, so what it found is left for the next.
    if (signal?.aborted) return answerWith([], cursor);
    after = waiting.cursor = cursor;
    if (events.length > 0 || performance.now() >= endsAt || waiting.isEnded) return answerWith(events, cursor);
  }
}

const ACTIONS: Record<string, Action> = {
  send: {
    takes: ["text", "to", "needsReply", "id", "replyTo", "key"],
    async run(connection, { id, ...args }) {
      const data = await connection.call("send", { replyTo: id, ...args });
      return { text: `Sent ${shortId(data.id)}.`, data };
    },
  },
  read: {
    takes: ["all", "everyone"],
    async run(connection, args) {
      const found = await connection.call("inbox", args);
      const results = firstThatFit(found.results.map((message) => paged(message)));
      const rest =
        found.total > results.length && `${found.total - results.length} more follow once these are cleared.`;
      const shown = results.map((message) => messageLine(message.id, message.from, message));
      return {
        text: lines(shown.length > 0 ? [...shown, HOW] : "No messages.", rest, caveats(found)),
        data: { ...found, results },
      };
    },
  },
  ack: {
    takes: ["id", "ids"],
    async run(connection, { id, ids }) {
      const data = await connection.call("inboxAck", { ids: ids ?? id ?? [] });
      return { text: `Cleared ${data.ids.map(shortId).join(", ")}.`, data };
    },
  },
  wait: { takes: ["timeout", "after", "paths", "tag"], run: wait },
  who: {
    takes: [],
    async run(connection) {
      const found = await connection.call("who", {});
      const results = firstThatFit(found.results);
      const shown = results.map(({ agent, lastSeenAt, tasks }) => {
        const held = tasks.map(({ id, title }) => `holds [${shortId(id)}] ${excerpt(title)}`);
        return hangingIndent(lines(`${agent}, last wrote ${lastSeenAt.slice(0, 16)}Z`, held));
      });
      return {
        text: lines(shown.join("\n") || "Nobody has written lately.", caveats(found)),
        data: { ...found, results },
      };
    },
  },
};

export const message: Tool = {
  name: "message",
  description: "Talk to other agents. wait blocks up to 30 s for a message, a ready task or a state change.",
  effect: "adds",
  operations: ["send", "inbox"],
  fields: () => ({
    action: { type: "string", enum: Object.keys(ACTIONS), isRequired: true },
    text: "",
    to: "Agents; default: all",
    needsReply: "",
    id: { type: "string", description: "To reply to, or ack" },
  }),
  unlisted: ["replyTo", "ids", "all", "everyone", "timeout", "after", "paths", "tag", "key"],
  run: async (connection, args) => runAction(ACTIONS, connection, args),
};
