import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { FleetmemError } from "../errors.js";

export interface Client {
  name: string;
  title: string;
  /** The table of servers in the server file, and how an entry of it names a command. */
  servers: string;
  entry(command: string, args: string[]): Record<string, unknown>;
  /** Relative to a project. Absent where the client's servers are the same in all projects. */
  projectFile?: string;
  userFile(): string;
  hook?: {
    projectFile: string;
    userFile(): string;
    /** Absent in the flat shape, whose entries are bare commands. */
    timeout?: number;
  };
  /** What the user does to load the new entry. */
  next: string;
}

const HOOK_TIMEOUT_SEC = 10;

const folder = (variable: string, fallback: string): string => process.env[variable] || join(homedir(), fallback);

function appSettings(): string {
  if (process.platform === "darwin") return join(homedir(), "Library/Application Support");
  return process.platform === "win32" ? folder("APPDATA", "AppData/Roaming") : folder("XDG_CONFIG_HOME", ".config");
}

const plain: Client["entry"] = (command, args) => ({ command, args });
const typed: Client["entry"] = (command, args) => ({ type: "stdio", command, args });

export const CLIENTS: readonly Client[] = [
  {
    name: "claude-code",
    title: "Claude Code",
    servers: "mcpServers",
    entry: typed,
    projectFile: ".mcp.json",
    userFile: () => join(folder("CLAUDE_CONFIG_DIR", "."), ".claude.json"),
    hook: {
      projectFile: ".claude/settings.json",
      userFile: () => join(folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
      timeout: HOOK_TIMEOUT_SEC,
    },
    next: "Start a new Claude Code session, and approve the server if it asks.",
  },
  {
    name: "claude-desktop",
    title: "Claude Desktop",
    servers: "mcpServers",
    entry: plain,
    userFile: () => join(appSettings(), "Claude/claude_desktop_config.json"),
    next: "Quit Claude Desktop and open it again.",
  },
  {
    name: "cursor",
    title: "Cursor",
    servers: "mcpServers",
    entry: plain,
    projectFile: ".cursor/mcp.json",
    userFile: () => join(homedir(), ".cursor/mcp.json"),
    hook: { projectFile: ".cursor/hooks.json", userFile: () => join(homedir(), ".cursor/hooks.json") },
    next: "Restart Cursor, and enable the server in its MCP settings if it is off.",
  },
  {
    name: "vscode",
    title: "VS Code",
    servers: "servers",
    entry: typed,
    projectFile: ".vscode/mcp.json",
    userFile: () => join(appSettings(), "Code/User/mcp.json"),
    next: "Reload the VS Code window, and trust the server when it asks.",
  },
  {
    name: "codex",
    title: "Codex",
    servers: "mcp_servers",
    entry: plain,
    userFile: () => join(folder("CODEX_HOME", ".codex"), "config.toml"),
    hook: {
      projectFile: ".codex/hooks.json",
      userFile: () => join(folder("CODEX_HOME", ".codex"), "hooks.json"),
      timeout: HOOK_TIMEOUT_SEC,
    },
    next: "Start a new Codex session, and trust the hook if it asks.",
  },
  {
    name: "gemini",
    title: "Gemini CLI",
    servers: "mcpServers",
    entry: plain,
    projectFile: ".gemini/settings.json",
    userFile: () => join(homedir(), ".gemini/settings.json"),
    hook: {
      projectFile: ".gemini/settings.json",
      userFile: () => join(homedir(), ".gemini/settings.json"),
      timeout: HOOK_TIMEOUT_SEC * 1000,
    },
    next: "Start a new Gemini CLI session.",
  },
  {
    name: "opencode",
    title: "OpenCode",
    servers: "mcp",
    entry: (command, args) => ({ type: "local", command: [command, ...args] }),
    projectFile: "opencode.json",
    userFile: () => join(folder("XDG_CONFIG_HOME", ".config"), "opencode/opencode.json"),
    next: "Start a new OpenCode session.",
  },
];

export function clientNamed(name: string): Client {
  const client = CLIENTS.find((known) => known.name === name.trim().toLowerCase());
  if (client) return client;
  const names = CLIENTS.map((known) => known.name).join(", ");
  throw new FleetmemError("invalid_input", `"${name}" is not a client that setup knows.`, `Use one of: ${names}.`);
}

/** `project` is null for the user's own settings. */
export function serverFileOf(client: Client, project: string | null): string {
  const file = project && client.projectFile ? join(project, client.projectFile) : client.userFile();
  return client.name === "opencode" && !existsSync(file) && existsSync(`${file}c`) ? `${file}c` : file;
}

export function hookFileOf({ hook }: Client, project: string | null): string | undefined {
  return hook && (project ? join(project, hook.projectFile) : hook.userFile());
}
