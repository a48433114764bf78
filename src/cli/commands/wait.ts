import { parseDuration } from "../../call/times.js";
import type { OutputOf } from "../../catalog.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import type { WaitEvent } from "../../workflows/coordination/news.js";
import { command } from "../command.js";
import { indent, lines, oneLine } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { CLAIM_OPTIONS } from "../parsing/options.js";

function renderEvent({ type, id, agent, text = "", needsReply, title = "", path }: WaitEvent): string {
  if (type === "document") return `${agent} changed ${path}.`;
  if (type === "task") return `The task ${style.cyan(shortId(id))} is ready: ${oneLine(title)}`;
  return lines(
    `Message ${style.cyan(shortId(id))} from ${agent}${needsReply ? ", who asks for a reply" : ""}:`,
    indent(text),
  );
}

export const wait = command<OutputOf<"wait">>({
  summary: "Wait for a message, a task that is ready or a change to a document",
  kind: "node",
  options: {
    "--timeout <duration>": "Give up after this long, with no events (default: never)",
    "--after <cursor>": "The last wait's cursor, so that nothing is missed. Without it, what is there already counts",
    "--path <path>": { help: "Of the documents, only this one or this folder", field: "paths", repeats: true },
    "--tag <tag>": CLAIM_OPTIONS["--tag <tag>"],
  },
  examples: ["wait --agent builder --workspace ops --timeout 5m", "wait --path active/priorities.md --json"],
  async run(cli, input) {
    const endsAt = performance.now() + (parseDuration(String(input.timeout)) ?? Infinity);
    await cli.backend({ worker: !cli.caller.local });
    let result = await cli.call("wait", input);
    // Another node's API answers sooner than asked.
    for (
      let leftMs = endsAt - performance.now();
      result.events.length === 0 && leftMs >= 1;
      leftMs = endsAt - performance.now()
    )
      result = await cli.call("wait", {
        ...input,
        after: result.cursor,
        timeout: `${Math.ceil(Math.min(leftMs, LIMITS.waitMs))}ms`,
      });
    return result;
  },
  render: ({ events, cursor }) =>
    lines(
      events.length > 0 ? events.map(renderEvent) : "Nothing came.",
      style.dim(`To go on from here: --after ${cursor}`),
    ),
});
