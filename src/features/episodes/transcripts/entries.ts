// What one line of a client's transcript says. No client promises its format, so a line of any other shape says nothing.
import { isJsonObject } from "../../../json.js";

export interface Entry {
  asked?: string;
  answered?: string;
  tools?: { name: string; files: string[] }[];
  at?: string;
  branch?: string;
  /** The client's own id for the session, which is also its hooks'. */
  session?: string;
  /** The folder that the client works in, and its repository's remote. */
  dir?: string;
  remote?: string;
  /** The session is an agent's helper's, in which no person speaks. */
  isSubagent?: boolean;
}

type Json = Record<string, unknown>;

const objectOf = (value: unknown): Json => (isJsonObject(value) ? value : {});
const listOf = (value: unknown): Json[] => (Array.isArray(value) ? value.filter(isJsonObject) : []);
const stringOf = (value: unknown): string => (typeof value === "string" ? value : "");

/** Tool results and thoughts are parts too, of other shapes. */
function textOf(content: unknown): string {
  const parts = listOf(content).filter(({ thought }) => !thought);
  return stringOf(content) || parts.flatMap(({ text }) => stringOf(text) || []).join("\n");
}

const WRITES = /^(?:Edit|MultiEdit|Write|NotebookEdit|write_file|replace)$/;

function toolOf(name: unknown, input: unknown): NonNullable<Entry["tools"]>[number] {
  const { file_path, notebook_path } = objectOf(input);
  const patched = [...stringOf(input).matchAll(/\*\*\* (?:Add|Update|Delete) File: ([^\n\\"]+)/g)].map(
    ([, file]) => file,
  );
  const written = WRITES.test(stringOf(name)) ? [file_path, notebook_path] : [];
  return { name: stringOf(name), files: [...written, ...patched].flatMap((file) => stringOf(file) || []) };
}

function claudeCode(line: Json): Entry {
  if (line.isSidechain || line.isMeta || line.isCompactSummary) return {};
  const { content } = objectOf(line.message);
  const place = { branch: stringOf(line.gitBranch), session: stringOf(line.sessionId), dir: stringOf(line.cwd) };
  if (line.type === "user") return { asked: textOf(content).replace(/^\[Request interrupted.*/, ""), ...place };
  if (line.type !== "assistant") return {};
  const uses = listOf(content).filter(({ type }) => type === "tool_use");
  return { answered: textOf(content), tools: uses.map(({ name, input }) => toolOf(name, input)), ...place };
}

function codex(line: Json): Entry {
  if (line.type === "session_meta") {
    const { id, cwd, git, source } = objectOf(line.payload);
    const { branch, repository_url } = objectOf(git);
    const isSubagent = "subagent" in objectOf(source);
    return {
      session: stringOf(id),
      dir: stringOf(cwd),
      branch: stringOf(branch),
      remote: stringOf(repository_url),
      isSubagent,
    };
  }
  const {
    type,
    role,
    content,
    name,
    input,
    arguments: args,
  } = line.type === "response_item" ? objectOf(line.payload) : ({} as Json);
  if (type === "function_call" || type === "custom_tool_call") return { tools: [toolOf(name, input ?? args)] };
  if (role === "assistant") return { answered: textOf(content) };
  return role === "user" ? { asked: textOf(content).replace(/^# AGENTS\.md instructions.*/s, "") } : {};
}

function gemini({ type, content, toolCalls, sessionId, kind }: Json): Entry {
  if (sessionId) return { session: stringOf(sessionId), isSubagent: kind === "subagent" };
  if (type === "user") return { asked: textOf(content) };
  const done = listOf(toolCalls).filter(({ status }) => status !== "scheduled");
  return type === "gemini"
    ? { answered: textOf(content), tools: done.map(({ name, args }) => toolOf(name, args)) }
    : {};
}

function vscode({ type, data }: Json): Entry {
  const { content, toolName } = objectOf(data);
  if (type === "tool.execution_start") return { tools: [toolOf(toolName, undefined)] };
  if (type === "user.message") return { asked: textOf(content) };
  return type === "assistant.message" ? { answered: textOf(content) } : {};
}

const READERS = { "claude-code": claudeCode, codex, gemini, vscode };

export type TranscriptFormat = keyof typeof READERS;

export function entryOf(format: TranscriptFormat, value: unknown): Entry {
  const line = objectOf(value);
  return { ...READERS[format](line), at: stringOf(line.timestamp) };
}
