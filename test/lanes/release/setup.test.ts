import { execFileSync, execSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { run, tempDir } from "../../support/processes.js";
import { CURRENT, RELEASES } from "./builds.js";

const CLIENTS = ["claude-code", "claude-desktop", "cursor", "vscode", "codex", "gemini", "opencode"];
const SEAT = ["--agent", "coder", "--workspace", "auto"];

function machine() {
  const root = realpathSync(tempDir());
  mkdirSync(join(root, "user"));
  for (const project of ["shop", "blog"]) execFileSync("git", ["init", "-q", join(root, project)]);
  const env = {
    HOME: join(root, "user"),
    XDG_CONFIG_HOME: undefined,
    CODEX_HOME: undefined,
    CLAUDE_CONFIG_DIR: undefined,
  };
  const cli = async ({ cli }, project, ...args) => {
    const { code, json } = await run([...args, "--json"], { cli, cwd: join(root, project), env });
    expect(code, JSON.stringify(json)).toBe(0);
    return json;
  };
  const files = () =>
    Object.fromEntries(
      readdirSync(root, { recursive: true })
        .filter((path) => !path.includes(".fleetmem") && statSync(join(root, path)).isFile())
        .map((path) => [path, readFileSync(join(root, path), "utf8")]),
    );
  return { root, cli, files };
}

describe.each(RELEASES)("what the setup of $name wrote", (release) => {
  test.each(CLIENTS)("for %s is upgraded by a second setup, and --remove leaves nothing", async (client) => {
    const { cli, files } = machine();
    const before = files();
    await cli(release, "shop", "setup", client, ...SEAT);
    await cli(CURRENT, "shop", "setup", client, ...SEAT, "--no-embeddings");
    const text = Object.values(files()).join();
    expect(text).not.toContain(release.cli);
    expect(text).not.toContain("brief --hook");
    expect(text.match(/"mcp",/g)).toHaveLength(1);
    await cli(CURRENT, "shop", "setup", client, "--remove");
    expect(files()).toEqual(before);
  });

  test.each(["claude-code", "codex"])("for %s is taken out by --remove alone", async (client) => {
    const { cli, files } = machine();
    const before = files();
    await cli(release, "shop", "setup", client, ...SEAT);
    await cli(CURRENT, "shop", "setup", client, "--remove");
    expect(files()).toEqual(before);
  });

  test("keeps Codex's shared entry until its last project is upgraded, and what the user added to it", async () => {
    const { root, cli, files } = machine();
    for (const project of ["shop", "blog"]) await cli(release, project, "setup", "codex", ...SEAT);
    writeFileSync(join(root, "user/.codex/config.toml"), "startup_timeout_sec = 45\n", { flag: "a" });
    await cli(CURRENT, "shop", "setup", "codex", ...SEAT, "--no-embeddings");
    expect(files()["user/.codex/config.toml"]).toContain("fleetmem");
    await cli(CURRENT, "blog", "setup", "codex", ...SEAT, "--no-embeddings");
    expect(files()["user/.codex/config.toml"] ?? "").not.toContain("fleetmem");
    expect(files()["blog/.codex/config.toml"]).toContain("startup_timeout_sec = 45");
  });

  test("goes on working, in the workspace that it used, and its global hook gives way to a project's", async () => {
    const { root, cli } = machine();
    const { hook } = await cli(release, "shop", "setup", "claude-code", ...SEAT, "--global");
    await cli(release, "shop", "remember", "The till closes at six.", ...SEAT, "--session", "s", "--subject", "till");
    const brief = () =>
      execSync(hook.replace(release.cli, CURRENT.cli), { cwd: join(root, "shop"), input: "{}", encoding: "utf8" });
    expect(brief()).toContain("The till closes at six.");
    await cli(CURRENT, "shop", "setup", "claude-code", ...SEAT, "--no-embeddings");
    expect(brief()).toBe("");
  });
});
