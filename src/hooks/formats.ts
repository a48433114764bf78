// How each client speaks to a hook, and how it wants to be answered.
import { FleetmemError } from "../errors.js";
import type { TranscriptFormat } from "../features/episodes/transcripts/entries.js";
import { isJsonObject, parseJsonOr } from "../json.js";
import { isPlaceholder } from "../names.js";

export const MOMENTS = ["start", "prompt", "stop"] as const;
export type Moment = (typeof MOMENTS)[number];

export interface HookInput {
  session: string | undefined;
  cwd: string | undefined;
  transcript: string | undefined;
  prompt: string | undefined;
  answer: string | undefined;
  /** The model still has what it was shown before. */
  isResumed: boolean;
  /** A stop hook has already made the agent go on. */
  isContinued: boolean;
  /** Cursor reports the answer before the turn ends. */
  isOnlyAnswer: boolean;
  /** Cursor also runs the hooks in Claude Code's settings. */
  isFromCursor: boolean;
}

export interface Format {
  /** Adds text to the model's context. A moment is absent where the client cannot. */
  context: Partial<Record<Moment, (text: string) => object>>;
  /** Makes the agent go on, with this as its prompt. */
  goOn(text: string): object;
  transcript?: TranscriptFormat;
  /** Its MCP server can tell the hooks' session. */
  sharesSession?: true;
}

const nested = (hookEventName: string) => (additionalContext: string) => ({
  hookSpecificOutput: { hookEventName, additionalContext },
});
const start = nested("SessionStart");
const usual: Format = {
  context: { start, prompt: nested("UserPromptSubmit") },
  goOn: (reason) => ({ decision: "block", reason }),
  sharesSession: true,
};

const FORMATS = new Map<string, Format>([
  ["claude-code", { ...usual, transcript: "claude-code" }],
  ["codex", { ...usual, transcript: "codex" }],
  ["gemini", { ...usual, context: { start, prompt: nested("BeforeAgent") }, transcript: "gemini" }],
  ["opencode", usual],
  [
    "cursor",
    {
      context: {
        start: (text) => ({ additional_context: text }),
        prompt: (text) => ({ continue: true, additional_context: text }),
      },
      goOn: (text) => ({ followup_message: text }),
    },
  ],
  [
    "vscode",
    {
      context: { start },
      goOn: (reason) => ({ hookSpecificOutput: { hookEventName: "Stop", decision: "block", reason } }),
      transcript: "vscode",
    },
  ],
]);

export function formatOf(client: string): Format {
  const format = FORMATS.get(client);
  if (format) return format;
  const hint = `Give --client one of: ${[...FORMATS.keys()].join(", ")}.`;
  throw new FleetmemError("invalid_input", `"${client}" is not a client with hooks.`, hint);
}

/** Undefined if it is no JSON object. */
export function inputOf(text: string): HookInput | undefined {
  const given = parseJsonOr(text);
  if (!isJsonObject(given)) return undefined;
  const first = (...values: unknown[]): string | undefined =>
    values.find((value): value is string => typeof value === "string" && value !== "");
  const session = first(given.conversation_id, given.session_id, given.sessionId);
  const isOnlyAnswer = given.hook_event_name === "afterAgentResponse";
  return {
    session: session === undefined || isPlaceholder(session) ? undefined : session,
    cwd: first(given.cwd, [given.workspace_roots].flat()[0]),
    transcript: first(given.transcript_path),
    prompt: first(given.prompt),
    answer: first(given.last_assistant_message, given.prompt_response, isOnlyAnswer && given.text),
    isResumed: given.source === "resume",
    isContinued: Boolean(given.stop_hook_active) || Number(given.loop_count) > 0,
    isOnlyAnswer,
    isFromCursor: "cursor_version" in given,
  };
}
