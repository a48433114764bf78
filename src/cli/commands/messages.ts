import type { MessageReport } from "../../features/messages/inbox.js";
import { shortId } from "../../names.js";
import { calling } from "../command.js";
import { ago, indent, lines, oneLine, plural, table } from "../output/layout.js";
import { leaseLeft } from "../output/tasks.js";
import { style } from "../output/terminal.js";
import { renderWritten } from "../output/writes.js";
import { ALLOW_SECRET } from "../parsing/options.js";

export const send = calling("send", {
  summary: "Send a message to one agent, several or all. It works offline",
  kind: "write",
  args: { "<text>": { help: "The whole workspace can read it", stdin: "text" } },
  options: {
    "--to <agent>": { help: "Default: all, or for a reply the agent that asked", repeats: "commas" },
    "--needs-reply": "Make it an open loop of each recipient, until answered or acknowledged",
    "--reply-to <id>": "The message that this answers",
    ...ALLOW_SECRET,
  },
  examples: ['send "Is staging free at 14:00?" --to builder --needs-reply', 'send "Yes" --reply-to a2f09d66'],
  render: (saved) => renderWritten(saved, "Sent"),
});

function renderMessage({ id, from, to, text, needsReply, replyTo, at }: MessageReport): string {
  const marks = [ago(at), replyTo && `answers ${shortId(replyTo)}`, needsReply && "asks for a reply"].filter(Boolean);
  const route = `${from} to ${to.join(", ") || "all"}`;
  return lines(`${style.cyan(shortId(id))}  ${route}  ${style.dim(`(${marks.join(", ")})`)}`, indent(text));
}

export const inbox = calling("inbox", {
  summary: "List the messages that this agent has not yet answered or acknowledged",
  kind: "read",
  options: {
    "--all": "Also those that it has dealt with",
    "--everyone": "Every message in the workspace, whoever it is for",
    "--limit <n>": "At most this many (default: 100)",
  },
  examples: ["inbox --agent builder", "inbox --everyone"],
  render: ({ results, total }) =>
    lines(
      results.map(renderMessage).join("\n\n") || "No messages.",
      total > results.length && `… and ${total - results.length} more; raise --limit.`,
    ),
});

export const ack = calling("inboxAck", {
  summary: "Take messages out of the inbox, also those that asked for a reply",
  kind: "write",
  args: { "<ids...>": "Their ids, or unique starts of them" },
  examples: ["inbox ack a2f09d66"],
  render: ({ ids }) => `Acknowledged ${plural(ids.length, "message")}.`,
});

export const who = calling("who", {
  summary: "List the agents that have lately written here, and the tasks that each holds",
  kind: "read",
  examples: ["who --workspace ops"],
  render({ results }) {
    const rows = results.flatMap(({ agent, node, lastSeenAt, tasks }) => {
      const held = tasks.map(
        ({ id, title, expiresAt }) => `${shortId(id)} ${oneLine(title)} (${leaseLeft(expiresAt)})`,
      );
      return [[agent, node, ago(lastSeenAt), held[0] ?? ""], ...held.slice(1).map((task) => ["", "", "", task])];
    });
    return rows.length > 0
      ? table(rows, ["AGENT", "NODE", "LAST WRITE", "HOLDS"])
      : "No agent has written here in the last day.";
  },
});
