const FORMATS = ["claude-code", "codex", "gemini"] as const;
export type TranscriptFormat = (typeof FORMATS)[number];

export function isTranscriptFormat(format: string | undefined): format is TranscriptFormat {
  return FORMATS.some((name) => name === format);
}

/** By the first lines, whose fields no list of memories has. */
export function transcriptFormatOf(head: string): TranscriptFormat | undefined {
  if (!/^\s*\{/.test(head)) return undefined;
  if (/^[^\n]{0,200}"type":\s?"session_meta"/.test(head)) return "codex";
  if (/^\s*\{\s*"sessionId":\s?"[^"]*",\s*"projectHash"/.test(head)) return "gemini";
  return /^\{"parentUuid":/m.test(head) ||
    /^\{[^\n]{0,400}"sessionId":[^\n]*"message":\s?\{|^\{[^\n]*"message":\s?\{"role"[^\n]*"sessionId":/m.test(
      head.slice(0, 8192),
    )
    ? "claude-code"
    : undefined;
}

/** Whether a file in a client's folder may be the transcript of a person's session. */
export function holdsTurns(name: string): boolean {
  return !/(^|[\\/])(subagents[\\/]|tool-results[\\/]|agent-[^\\/]*$|(logs|sessions-index)\.json$)/.test(name);
}
