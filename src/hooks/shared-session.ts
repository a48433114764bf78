// How a window's MCP server learns the session that its hooks were told. Each client gives it away differently.
import { LIMITS } from "../limits.js";
import { isPlaceholder } from "../names.js";
import type { HookNotes } from "./notes.js";

/** Claude Code and Gemini CLI have one process for each window, which is the parent of its server. */
export function noteSession(notes: HookNotes, client: string, session: string): void {
  const pid = client === "claude-code" ? process.env.CLAUDE_PID : client === "gemini" && process.ppid;
  if (pid) notes.set("process", `${client} ${pid}`, { session, atMs: Date.now() });
}

function notedSession(notes: HookNotes, client: string): string | undefined {
  const note = notes.get("process", `${client} ${process.ppid}`);
  // An older note is that of an earlier process with the same id.
  return note && note.atMs >= performance.timeOrigin - LIMITS.serverStartLagMs ? note.session : undefined;
}

/** `client` is the name that it gives over MCP. Undefined where the window cannot be told. */
export function windowSession(
  notes: () => HookNotes,
  {
    client,
    meta,
    session,
  }: { client: string | undefined; meta: Record<string, unknown> | undefined; session: unknown },
): string | undefined {
  const ways: Record<string, () => unknown> = {
    // The variable is set once, and `/clear` starts a new session with the same server.
    "claude-code": () => notedSession(notes(), "claude-code") ?? process.env.CLAUDE_CODE_SESSION_ID,
    "gemini-cli-mcp-client": () => notedSession(notes(), "gemini"),
    "codex-mcp-client": () => meta?.sessionId ?? meta?.threadId,
    opencode: () => session,
  };
  const found = client !== undefined && Object.hasOwn(ways, client) ? ways[client]?.() : undefined;
  return typeof found === "string" && !isPlaceholder(found) ? found : undefined;
}
