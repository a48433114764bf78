import { execFileSync, execSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { registeredClients } from "../../src/setup/registered.js";
import { powerShellLine } from "../../src/setup/shell.js";
import { CLI, run, tempDir } from "../support/processes.js";

const SEAT = ["--agent", "coder", "--workspace", "ops"];
const UNSET = { XDG_CONFIG_HOME: undefined, CODEX_HOME: undefined, CLAUDE_CONFIG_DIR: undefined };
const APPS = process.platform === "darwin" ? "user/Library/Application Support" : "user/.config";

function machine() {
  const root = join(fs.realpathSync(tempDir()), "Dana's $files");
  const at = (path) => join(root, path);
  for (const folder of ["user", "project"]) fs.mkdirSync(at(folder), { recursive: true });
  const env = { ...UNSET, HOME: at("user") };
  const cli = (...args) => run([...args, "--json"], { cwd: at("project"), env });
  const write = (path, text) => {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    fs.writeFileSync(at(path), text);
  };
  const read = (path) => (path.endsWith(".toml") ? parseToml : parseJsonc)(fs.readFileSync(at(path), "utf8"));
  const files = () =>
    Object.fromEntries(
      fs
        .readdirSync(root, { recursive: true })
        .filter((path) => !path.includes(".fleetmem") && fs.statSync(at(path)).isFile())
        .map((path) => [path, fs.readFileSync(at(path), "utf8")]),
    );
  return { at, env, cli, write, read, files };
}

async function recall({ command, args = [] }, query) {
  const [program, ...rest] = [command, args].flat();
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ command: program, args: rest, cwd: "/", env: { HOME: "", PATH: "" } }),
  );
  onTestFinished(() => client.close());
  return (await client.callTool({ name: "recall", arguments: { query } })).content[0].text;
}

test.each([
  ["claude-code", "user/.claude.json", "mcpServers", "project/.claude/settings.local.json"],
  ["claude-desktop", `${APPS}/Claude/claude_desktop_config.json`, "mcpServers"],
  ["cursor", "project/.cursor/mcp.json", "mcpServers", "project/.cursor/hooks.json"],
  ["vscode", "project/.vscode/mcp.json", "servers", "project/.github/hooks/fleetmem.json"],
  ["codex", "project/.codex/config.toml", "mcp_servers", "project/.codex/hooks.json"],
  ["gemini", "project/.gemini/settings.json", "mcpServers", "project/.gemini/settings.json"],
  ["opencode", "project/opencode.json", "mcp"],
])("%s: what setup writes runs from anywhere, and --remove restores each byte", async (client, file, key, hookFile) => {
  const { cli, write, read, files, at } = machine();
  const json = `{\r\n\t// mine\r\n\t"${key}": {\r\n\t\t"other": {"command":"x"} // keep\r\n\t}\r\n}`;
  write(file, client === "codex" ? '# mine\n[mcp_servers.other]\ncommand = "x" # keep\n' : json);
  const before = files();
  await cli("remember", "Deploys need the VPN.", ...SEAT, "--session", "s", "--subject", "staging", "--pin");

  expect((await cli("setup", client, ...SEAT)).json).toMatchObject({ verified: true });
  expect(read(file)[key].other).toEqual({ command: "x" });
  expect(await recall((read(file).projects?.[at("project")] ?? read(file))[key].fleetmem, "deploys")).toContain("VPN");
  if (hookFile) {
    const { hooks } = read(hookFile);
    const hook =
      client === "cursor" ? hooks.sessionStart[0] : (hooks.SessionStart[0].hooks?.[0] ?? hooks.SessionStart[0]);
    expect(hook.timeout).toBe({ cursor: undefined, gemini: 10_000, codex: 10, vscode: 10, "claude-code": 10 }[client]);
    expect(execSync(hook.command, { cwd: "/", env: {}, input: "{}", encoding: "utf8" })).toContain("VPN");
  }

  const once = files();
  await cli("setup", client, ...SEAT);
  expect(files()).toEqual(once);
  await cli("setup", client, "--remove");
  expect(files()).toEqual(before);
});

test("a second setup changes the identity, and keeps the user's hooks and additions", async () => {
  const { cli, write, read } = machine();
  const mine = { matcher: "startup", hooks: [{ type: "command", command: "echo hi" }] };
  const old = { hooks: [{ type: "command", command: "fleetmem brief --hook claude-code --agent old" }] };
  write("user/.claude/settings.json", JSON.stringify({ hooks: { SessionStart: [mine, old] } }));
  write("user/.claude.json", JSON.stringify({ mcpServers: { fleetmem: { command: "old", env: { A: "1" } } } }));
  await cli("setup", "claude-code", "--global", "--agent", "new", "--workspace", "auto", "--user", "Dana");

  const { args, env } = read("user/.claude.json").mcpServers.fleetmem;
  expect(env).toEqual({ A: "1" });
  expect(args.join(" ")).toMatch(/--agent new --workspace auto .* --user Dana$/);
  expect(read("user/.claude/settings.json").hooks.SessionStart).toEqual([
    mine,
    { hooks: [{ type: "command", command: expect.stringContaining("--agent new") }] },
  ]);
});

test("in a project, auto becomes the name of that project", async () => {
  const { cli, at } = machine();
  execFileSync("git", ["init", "-q", at("shop")]);
  const { json } = await cli("setup", "vscode", "--dir", at("shop"), "--agent", "a", "--workspace", "auto");
  expect(json.command.join(" ")).toContain("--workspace shop ");
});

test("a dry run, or one file that does not parse, leaves every file untouched", async () => {
  const { cli, write, files, at } = machine();
  const { json } = await cli("setup", "cursor", ...SEAT, "--dry-run");
  expect(json).toMatchObject({ verified: false, files: [{ action: "created" }, { action: "created" }] });
  write("project/.cursor/hooks.json", '{\n"hooks": {');
  const before = files();
  const refused = await cli("setup", "cursor", ...SEAT);
  expect(refused.code).toBe(2);
  expect(refused.json.error.message).toMatch(/hooks\.json: .* on line 2/);
  expect(Object.keys(files())).toEqual(["project/.cursor/hooks.json"]);
  expect(files()).toEqual(before);
  expect(fs.readdirSync(at("user"))).toEqual([]);
});

test("a server that cannot answer fails the setup", async () => {
  const { cli, write } = machine();
  write("user/.fleetmem/fleetmem.db", "not a database, and long enough to be read as one");
  expect((await cli("setup", "vscode", ...SEAT)).json.error.code).toBe("verify_failed");
});

test("a linked file stays a link, and a private one private", async () => {
  const { cli, write, read, at } = machine();
  write("dotfiles/mcp.json", "{}");
  fs.chmodSync(at("dotfiles/mcp.json"), 0o600);
  fs.symlinkSync(at("dotfiles/mcp.json"), at("user/.claude.json"));
  await cli("setup", "claude-code", "--global", ...SEAT);
  expect(read("dotfiles/mcp.json").mcpServers).toHaveProperty("fleetmem");
  expect(fs.statSync(at("user/.claude.json")).mode & 0o777).toBe(0o600);
});

test("set up from npx's cache, the server outlives the cache, and a command that is gone is reported", async () => {
  const { at, read } = machine();
  const modules = at("user/.npm/_npx/0123/node_modules");
  const addon = "better-sqlite3/build/Release/better_sqlite3.node";
  fs.cpSync(dirname(CLI), join(modules, "fleetmem/dist"), {
    recursive: true,
    filter: (path) => !path.endsWith(".cache"),
  });
  fs.cpSync(join("node_modules", addon), join(modules, addon));
  const args = [join(modules, "fleetmem/dist/cli.cjs"), "setup", "vscode", ...SEAT];
  execFileSync(process.execPath, args, { cwd: at("project"), env: { HOME: at("user") } });
  fs.rmSync(at("user/.npm"), { recursive: true });
  expect(await recall(read("project/.vscode/mcp.json").servers.fleetmem, "anything")).toMatch(/no /i);

  const listed = () => registeredClients(at("user/.fleetmem")).filter(({ file }) => file.startsWith(at("")));
  expect(listed()).toMatchObject([{ client: "vscode", problem: null }]);
  fs.rmSync(at("user/.fleetmem/program"), { recursive: true });
  expect(listed()).toMatchObject([{ problem: expect.stringContaining("cli.cjs no longer exists") }]);
  expect(listed()[0].setup.join(" ")).toMatch(/^setup vscode --agent coder --workspace ops .*--dir .*project$/);
});

test("in a repository nothing is left to commit, a new worktree is set up, and --remove undoes all of it", async () => {
  const { cli, at, files, write, read } = machine();
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: at("project"),
      encoding: "utf8",
    });
  git("init", "-q");
  git("commit", "-q", "--allow-empty", "-m", "Start");
  write("project/.git/hooks/post-checkout", "#!/usr/bin/env bash\necho mine > ../ran\nexit 0\n");
  fs.chmodSync(at("project/.git/hooks/post-checkout"), 0o755);
  const own = () =>
    Object.entries(files()).filter(([path]) => /info.exclude|post-checkout$|\.cursor|\.codex/.test(path));
  const before = own();
  for (const client of ["cursor", "codex"])
    await cli("setup", client, "--agent", "coder", "--workspace", "auto", "--no-capture", "--no-reminder");
  expect(git("status", "--porcelain")).toBe("");

  git("worktree", "add", "-q", at("fix"));
  expect(files().ran).toBe("mine\n");
  expect(read("fix/.cursor/hooks.json")).toEqual(read("project/.cursor/hooks.json"));
  expect(Object.keys(read("fix/.codex/hooks.json").hooks)).toEqual(["SessionStart", "UserPromptSubmit"]);
  await cli("setup", "codex", "--agent", "other", "--workspace", "auto");
  expect(read("fix/.codex/hooks.json").hooks.Stop[0].hooks[0].command).toContain("--agent other");
  for (const client of ["cursor", "codex"]) await cli("setup", client, "--remove");
  expect(own()).toEqual(before);
});

test("Gemini CLI's home is obeyed, Cursor's global server is told the project, and Node is named by its lasting link", async () => {
  const { at, env, read } = machine();
  fs.mkdirSync(at("bin"));
  fs.symlinkSync(process.execPath, at("bin/node"));
  const own = { ...env, GEMINI_CLI_HOME: at("gemini"), PATH: `${at("bin")}:${process.env.PATH}` };
  for (const client of ["gemini", "cursor"])
    await run(["setup", client, "--global", "--agent", "a", "--workspace", "auto"], { env: own, cwd: at("user") });
  expect(read("gemini/.gemini/settings.json").mcpServers.fleetmem.command).toBe(at("bin/node"));
  expect(read("user/.cursor/mcp.json").mcpServers.fleetmem.args.join(" ")).toMatch(/--dir \$\{workspaceFolder\}/);
});

test("PowerShell is told to call a quoted path, and expands nothing in it", () => {
  expect(powerShellLine(["C:\\Program Files\\node.exe", "hook", "Dana's $files"])).toBe(
    "& 'C:\\Program Files\\node.exe' hook 'Dana''s $files'",
  );
});
