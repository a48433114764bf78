import { createReadStream } from "node:fs";
import type { OutputOf } from "../../catalog.js";
import { FleetmemError, messageOf, systemCodeOf } from "../../errors.js";
import { isJsonObject } from "../../json.js";
import { shortId } from "../../names.js";
import { command } from "../command.js";
import { lines, plural } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { copiesNote } from "../output/writes.js";
import { readStdin, readText } from "../parsing/stdin.js";

function readFile(file: string): Promise<string> {
  return readText(createReadStream(file), file).catch((error: unknown) => {
    if (error instanceof FleetmemError) throw error;
    const code = systemCodeOf(error) === "ENOENT" ? "not_found" : "invalid_input";
    throw new FleetmemError(code, `Cannot read ${file}: ${messageOf(error)}.`, "Name one JSON file, or -.");
  });
}

/** The operation's input, or only its messages. */
function inputIn(text: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(text);
    return isJsonObject(value) && !("role" in value) ? value : { messages: value };
  } catch {
    // The parser's message quotes the text, which has not been masked.
    const hint = 'Give {"messages": [{"role": "user", "content": "…"}]}, or only the list.';
    throw new FleetmemError("invalid_input", "The conversation is not JSON.", hint);
  }
}

export const capture = command<OutputOf<"capture">>({
  summary: "Store a conversation's turns as episodes, from which an extractor may draw facts",
  kind: "write",
  args: {
    "<file>": { help: "JSON, or - for standard input: {messages: [{role, content}]}, or only the list", streams: true },
  },
  options: {
    "--at <time>": "When it was said (default: now)",
    "--wait": "Wait up to 30 seconds for the extractor's facts",
  },
  examples: ["capture chat.json --subject alice", "capture - --subject alice --wait < chat.json"],
  async run(cli, { file, ...flags }) {
    const text = await (file === "-" ? readStdin() : readFile(String(file)));
    return cli.call("capture", { ...inputIn(text), ...flags });
  },
  render: ({ episodes, memories, created, copies }) =>
    lines(
      `${created || episodes.length === 0 ? "Captured" : "Already captured"} ${plural(episodes.length, "turn")}${copiesNote(copies)}.`,
      memories.map((id) => `  memory ${style.cyan(shortId(id))}`),
    ),
});
