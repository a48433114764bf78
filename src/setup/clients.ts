import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { FleetmemError } from "../errors.js";
import { checkoutAround, mainTopOf } from "../git.js";
import type { Moment } from "../hooks/formats.js";
import type { Path } from "./syntax.js";

export interface Hooks {
  projectFile: string;
  userFile(): string;
  /** `nested`: each event has groups of hooks. `flat`: it has the hooks themselves. `plugin`: one entry does all. */
  shape: "nested" | "flat" | "plugin";
  /** The client's events at which each hook runs. */
  events: Record<Moment, string[]>;
  /** A hook's other fields. */
  fields: object;
  /** On Windows its commands run in PowerShell, and not in Git Bash. */
  usesPowerShell?: true;
}

export interface Client {
  name: string;
  title: string;
  /** The table of servers in the server file, and how an entry of it names a command. */
  servers: string;
  entry(command: string, args: string[]): Record<string, unknown>;
  /** The client filters a server's environment. These fields let the embedder's key through. */
  passesKey?: Record<string, unknown>;
  /** Relative to a project. Absent where the client's servers are the same in all projects. */
  projectFile?: string;
  userFile(): string;
  /** It keeps a project's server in the user's file, and takes a repository and its worktrees for one project. */
  hasLocalScope?: true;
  /** Further arguments for a server that all projects share. */
  globalArgs?: string[];
  hooks?: Hooks;
  /** Where release 1 wrote a project's server and hook, if that was elsewhere. Null for the user's file. */
  former?: { server?: string | null; hook?: string };
  /** What the user does to load the new entry. */
  next: string;
}

const HOOK_TIMEOUT_SEC = 10;
const KEY = "FLEETMEM_EMBEDDINGS_KEY";

export const folder = (variable: string, fallback: string): string =>
  process.env[variable] || join(homedir(), fallback);

function appSettings(): string {
  if (process.platform === "darwin") return join(homedir(), "Library/Application Support");
  return process.platform === "win32" ? folder("APPDATA", "AppData/Roaming") : folder("XDG_CONFIG_HOME", ".config");
}

/** Windows gives an app from an MSIX package a folder of its own. */
function desktopSettings(): string {
  const packages = join(folder("LOCALAPPDATA", "AppData/Local"), "Packages");
  const own = existsSync(packages) && readdirSync(packages).find((name) => name.startsWith("Claude_"));
  const packaged = own && join(packages, own, "LocalCache/Roaming");
  return join(packaged && existsSync(packaged) ? packaged : appSettings(), "Claude/claude_desktop_config.json");
}

const geminiSettings = (): string => join(folder("GEMINI_CLI_HOME", "."), ".gemini/settings.json");
const opencodeSettings = (): string => join(folder("XDG_CONFIG_HOME", ".config"), "opencode/opencode.json");

const plain: Client["entry"] = (command, args) => ({ command, args });
const typed: Client["entry"] = (command, args) => ({ type: "stdio", command, args });
const USUAL_HOOKS = {
  shape: "nested",
  events: { start: ["SessionStart"], prompt: ["UserPromptSubmit"], stop: ["Stop"] },
  fields: { type: "command", timeout: HOOK_TIMEOUT_SEC },
} satisfies Partial<Hooks>;

export const CLIENTS: readonly Client[] = [
  {
    name: "claude-code",
    title: "Claude Code",
    servers: "mcpServers",
    entry: typed,
    hasLocalScope: true,
    userFile: () => join(folder("CLAUDE_CONFIG_DIR", "."), ".claude.json"),
    hooks: {
      ...USUAL_HOOKS,
      projectFile: ".claude/settings.local.json",
      userFile: () => join(folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
    },
    former: { server: ".mcp.json", hook: ".claude/settings.json" },
    next: "Start a new Claude Code session.",
  },
  {
    name: "claude-desktop",
    title: "Claude Desktop",
    servers: "mcpServers",
    entry: plain,
    userFile: desktopSettings,
    next: "Quit Claude Desktop and open it again.",
  },
  {
    name: "cursor",
    title: "Cursor",
    servers: "mcpServers",
    entry: plain,
    projectFile: ".cursor/mcp.json",
    userFile: () => join(homedir(), ".cursor/mcp.json"),
    // biome-ignore lint/suspicious/noTemplateCurlyInString: Cursor expands it
    globalArgs: ["--dir", "${workspaceFolder}"],
    hooks: {
      projectFile: ".cursor/hooks.json",
      userFile: () => join(homedir(), ".cursor/hooks.json"),
      shape: "flat",
      events: { start: ["sessionStart"], prompt: ["beforeSubmitPrompt"], stop: ["afterAgentResponse", "stop"] },
      fields: {},
      usesPowerShell: true,
    },
    next: "Restart Cursor, and enable the server in its MCP settings if it is off.",
  },
  {
    name: "vscode",
    title: "VS Code",
    servers: "servers",
    entry: typed,
    projectFile: ".vscode/mcp.json",
    userFile: () => join(appSettings(), "Code/User/mcp.json"),
    hooks: {
      ...USUAL_HOOKS,
      projectFile: ".github/hooks/fleetmem.json",
      userFile: () => join(homedir(), ".copilot/hooks/fleetmem.json"),
      shape: "flat",
      usesPowerShell: true,
    },
    next: "Reload the VS Code window, and trust the server when it asks.",
  },
  {
    name: "codex",
    title: "Codex",
    servers: "mcp_servers",
    entry: plain,
    passesKey: { env_vars: [KEY] },
    projectFile: ".codex/config.toml",
    userFile: () => join(folder("CODEX_HOME", ".codex"), "config.toml"),
    hooks: {
      ...USUAL_HOOKS,
      projectFile: ".codex/hooks.json",
      userFile: () => join(folder("CODEX_HOME", ".codex"), "hooks.json"),
      usesPowerShell: true,
    },
    former: { server: null },
    next: "Start a new Codex session, and trust the project and its hooks (/hooks) when it asks.",
  },
  {
    name: "gemini",
    title: "Gemini CLI",
    servers: "mcpServers",
    entry: plain,
    passesKey: { env: { [KEY]: `$${KEY}` } },
    projectFile: ".gemini/settings.json",
    userFile: geminiSettings,
    hooks: {
      projectFile: ".gemini/settings.json",
      userFile: geminiSettings,
      shape: "nested",
      events: { start: ["SessionStart"], prompt: ["BeforeAgent"], stop: ["AfterAgent"] },
      fields: { type: "command", timeout: HOOK_TIMEOUT_SEC * 1000 },
      usesPowerShell: true,
    },
    next: "Start a new Gemini CLI session.",
  },
  {
    name: "opencode",
    title: "OpenCode",
    servers: "mcp",
    entry: (command, args) => ({ type: "local", command: [command, ...args] }),
    projectFile: "opencode.json",
    userFile: opencodeSettings,
    hooks: { ...USUAL_HOOKS, shape: "plugin", projectFile: "opencode.json", userFile: opencodeSettings },
    next: "Start a new OpenCode session.",
  },
];

export function clientNamed(name: string): Client {
  const client = CLIENTS.find((known) => known.name === name.trim().toLowerCase());
  if (client) return client;
  const names = CLIENTS.map((known) => known.name).join(", ");
  throw new FleetmemError("invalid_input", `"${name}" is not a client that setup knows.`, `Use one of: ${names}.`);
}

/** Claude Code's local scope is a whole repository. A project that is only a part of one needs a file of its own. */
export function asUsedIn(client: Client, project: string | null): Client {
  const isPart = client.hasLocalScope && project && (checkoutAround(project)?.top ?? project) !== project;
  if (!isPart) return client;
  const { hasLocalScope: _, former: { server, ...former } = {}, ...rest } = client;
  return { ...rest, projectFile: String(server), former };
}

/** The folder that the client takes for the project. */
export function rootOf(client: Client, project: string): string {
  const checkout = client.hasLocalScope && checkoutAround(project);
  return checkout ? mainTopOf(checkout) : project;
}

function existing(client: Client, file: string): string {
  return client.name === "opencode" && !existsSync(file) && existsSync(`${file}c`) ? `${file}c` : file;
}

/** `project` is null for the user's own settings. */
export function serverPlaceOf(client: Client, project: string | null): { file: string; table: Path } {
  const file = existing(client, project && client.projectFile ? join(project, client.projectFile) : client.userFile());
  const scope = project && client.hasLocalScope ? ["projects", rootOf(client, project).replaceAll("\\", "/")] : [];
  return { file, table: [...scope, client.servers] };
}

export function formerServerFileOf(client: Client, project: string | null): string | undefined {
  const { former } = client;
  return project && former?.server !== undefined
    ? former.server
      ? join(project, former.server)
      : client.userFile()
    : undefined;
}

export function hookFileOf(client: Client, project: string | null): string | undefined {
  const { hooks } = client;
  return hooks && existing(client, project ? join(rootOf(client, project), hooks.projectFile) : hooks.userFile());
}
