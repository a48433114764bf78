// A client's transcript, as the turns that its stop hook would have stored.
import { existsSync, readFileSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { isoTime } from "../../../clock.js";
import { holdsReminder, withoutInjected } from "../../../features/episodes/frame.js";
import { entryOf, type Entry as Said } from "../../../features/episodes/transcripts/entries.js";
import { filesWithin, storable } from "../../../features/episodes/turn.js";
import { checkoutAround } from "../../../git.js";
import { parseJsonOr } from "../../../json.js";
import { sha256Hex } from "../../../log/bytes.js";
import { type Entry, isSkip, type Reading, type Refused } from "./entry.js";
import { JsonDocument } from "./json-document.js";
import type { JsonValue } from "./json-value.js";
import { linesOf, type Text, TOO_LONG } from "./text.js";
import type { TranscriptFormat } from "./transcript-formats.js";

interface OpenTurn {
  line: number;
  asked: string;
  answered: string;
  files: string[];
  startedAt: number;
  endedAt: number;
  /** The agent is answering the hook's reminder, which is no part of the turn. */
  isOver: boolean;
}

async function* valuesOf(text: Text, reading: Reading): AsyncGenerator<(JsonValue | Refused)[]> {
  // Gemini CLI used to keep a session as one object.
  const [start] = /^\s*\{[^[]*"messages"\s*:\s*\[/.exec(text.head) ?? [];
  const header = start && parseJsonOr(`${start}]}`);
  if (header) {
    yield [{ line: 1, value: header }];
    const document = new JsonDocument(reading, { enveloped: true, line: 1, list: /"messages"\s*:\s*\[/ });
    for await (const chunk of text.chunks) yield document.write(chunk);
    return yield document.end();
  }
  for await (const lines of linesOf(text.chunks)) {
    yield lines.flatMap<JsonValue | Refused>(({ line, text: row }) => {
      if (row?.trim() === "") return [];
      const value = row && parseJsonOr(row);
      return value
        ? { line, value }
        : { line, reason: row ? "It is not JSON, or was cut short." : TOO_LONG, isHarmless: true };
    });
  }
}

/** Gemini CLI notes a project's folder beside its chats. */
function noted(path: string | undefined): string | undefined {
  const file = path && join(path, "../../.project_root");
  return file && existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;
}

class Transcript {
  private turn: OpenTurn | undefined;
  private readonly place: Pick<Said, "session" | "dir" | "remote" | "branch" | "isSubagent">;
  private readonly repeats = new Map<string, number>();
  private top: string | undefined;

  constructor(
    private readonly format: TranscriptFormat,
    private readonly path: string | undefined,
  ) {
    this.place = { dir: (format === "gemini" && noted(path)) || "" };
  }

  /** Returns the turn that this line has ended, if any. */
  take({ line, value }: JsonValue): Entry[] {
    const { asked: typed = "", answered, tools = [], at = "", ...said } = entryOf(this.format, value);
    const [asked, atMs] = [typed && withoutInjected(typed), Date.parse(at)];
    const ended = asked ? this.end() : [];
    const { place } = this;
    // A session belongs to the folder that it began in, wherever its shell goes later.
    place.dir ||= said.dir ?? "";
    for (const name of ["session", "remote", "branch"] as const) place[name] = said[name] || place[name] || "";
    place.isSubagent ||= said.isSubagent === true;
    if (asked) this.turn = { line, asked, answered: "", files: [], startedAt: atMs, endedAt: atMs, isOver: false };
    const { turn } = this;
    if (!turn) return ended;
    turn.isOver ||= !asked && holdsReminder(typed);
    if (!turn.isOver) {
      turn.answered = answered || turn.answered;
      turn.files.push(...tools.flatMap(({ files }) => files));
      if (answered || tools.length > 0) turn.endedAt = atMs;
    }
    return ended;
  }

  end(): Entry[] {
    const { turn: open, place, path } = this;
    this.turn = undefined;
    if (!open || place.isSubagent) return [];
    const { line, asked, startedAt, endedAt } = open;
    // No hook runs for one either: it is a command of the client's own, was interrupted, or is still going on.
    if (open.answered === "" && open.files.length === 0)
      return [{ line, reason: "It is a prompt that got no answer.", isHarmless: true }];
    const { dir = "", remote, branch } = place;
    this.top ??= (dir && existsSync(dir) && checkoutAround(dir)?.top) || dir;
    const turn = storable({
      asked,
      answered: withoutInjected(open.answered),
      branch,
      files: filesWithin(this.top, open.files, dir),
    });
    const sameness = sha256Hex(`${turn.asked}\n${turn.answered}`);
    const repeat = this.repeats.get(sameness) ?? 0;
    this.repeats.set(sameness, repeat + 1);
    const session = place.session || basename(path ?? this.format, extname(path ?? ""));
    const times = startedAt > 0 && {
      startedAt: isoTime(startedAt),
      endedAt: isoTime(Math.max(endedAt || 0, startedAt)),
    };
    return [{ line, fields: { kind: "turn", ...turn, ...times, repeat, session, client: this.format, dir, remote } }];
  }
}

export async function* readTranscript(
  text: Text,
  format: TranscriptFormat,
  path: string | undefined,
  reading: Reading,
): AsyncGenerator<Entry> {
  const transcript = new Transcript(format, path);
  for await (const values of valuesOf(text, reading)) {
    for (const entry of values.flatMap((found) => (isSkip(found) ? found : transcript.take(found)))) yield entry;
  }
  yield* transcript.end();
}
