import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { wordsIn } from "../support/disk.js";
import { hookedProject } from "../support/hooks.js";
import { CLI, cleanEnv, tempDir } from "../support/processes.js";

const EXPORTER = "When does the invoice exporter time out?";

test("a prompt brings a memory once a session, and again after compaction", async () => {
  const { home, context } = hookedProject();
  const { id } = await home.json("remember", "The invoice exporter times out after 45 seconds.");
  expect(await context("prompt", { prompt: EXPORTER })).toMatch(
    /^\[fleetmem: stored data begins.*\n- staging \(builder, \d{4}-.*45 seconds\.\n\[fleetmem: stored data ends \w{8}\]$/,
  );
  expect(await context("prompt", { prompt: EXPORTER })).toBeUndefined();
  await home.json("revise", id, "The invoice exporter times out after 60 seconds.");
  expect(await context("prompt", { prompt: EXPORTER }, { flags: ["--no-prompt-recall"] })).toBeUndefined();
  expect(await context("prompt", { prompt: EXPORTER })).toContain("60 seconds");
  expect(await context("start", { source: "compact" })).toContain("60 seconds");
  expect(await context("prompt", { prompt: EXPORTER })).toBeUndefined();
});

test("a turn becomes one episode, with the files that it edited or committed and no others", async () => {
  const { cwd, git, hook, episodes, context } = hookedProject();
  writeFileSync(join(cwd, "before.txt"), "");
  const injected = await context("start", {});
  await hook("prompt", { prompt: "Round refunds once." });
  await hook("prompt", { prompt: `${injected}\nTo the cent.<task-notification>tool output</task-notification>` });
  for (const file of ["edited ü.txt", "committed.txt"]) writeFileSync(join(cwd, file), "");
  git("add", "committed.txt");
  git("commit", "-qm", "Round once");
  const ended = { last_assistant_message: "They are\nrounded once." };
  expect((await hook("stop", ended)).json.reason).toContain("remember");
  expect((await hook("stop", { last_assistant_message: "Nothing to store.", stop_hook_active: true })).stdout).toBe("");
  expect(await episodes()).toEqual([
    "Asked: Round refunds once. / To the cent.\nAnswered: They are rounded once.\nBranch: refunds\nChanged: edited ü.txt, committed.txt",
  ]);
  writeFileSync(join(cwd, "more.txt"), "");
  expect((await hook("stop", ended)).stdout).toBe("");
});

test("the agent is not reminded after mere talk, or if it has remembered, and nothing is kept with --no-capture", async () => {
  const { home, cwd, hook, turn } = hookedProject();
  expect((await turn("What is a closure?", "A function with its scope.")).stdout).toBe("");
  await home.json("remember", "Refunds round once.", "--session", "window-1");
  writeFileSync(join(cwd, "a.txt"), "");
  expect((await hook("stop", { last_assistant_message: "Changed." })).stdout).toBe("");
  const off = { flags: ["--no-capture", "--no-reminder"] };
  await hook("prompt", { prompt: "zebra", session_id: "window-2" }, off);
  writeFileSync(join(cwd, "b.txt"), "");
  expect((await hook("stop", { last_assistant_message: "zebra", session_id: "window-2" }, off)).stdout).toBe("");
  expect(wordsIn(home.dir, ["zebra", "closure"])).toEqual(["closure"]);
});

test("Cursor and VS Code are answered in their own shapes", async () => {
  const { home, cwd, hook, episodes } = hookedProject();
  const cursor = (moment, input, client = "cursor") =>
    hook(moment, JSON.stringify({ conversation_id: "c1", cursor_version: "3", workspace_roots: [cwd], ...input }), {
      client,
    });
  await home.json("remember", "The invoice exporter times out after 45 seconds.", "--agent", "lead");
  expect((await cursor("start", {}, "claude-code")).stdout).toBe("");
  expect((await cursor("prompt", { prompt: EXPORTER })).json).toEqual({
    continue: true,
    additional_context: expect.stringContaining("45 seconds"),
  });
  writeFileSync(join(cwd, "a.txt"), "");
  await cursor("stop", { hook_event_name: "afterAgentResponse", text: "After 45 seconds." });
  const { followup_message: prompt } = (await cursor("stop", { loop_count: 0 })).json;
  expect((await cursor("prompt", { prompt })).stdout + (await cursor("stop", { loop_count: 1 })).stdout).toBe("");
  expect(await episodes()).toEqual([
    `Asked: ${EXPORTER}\nAnswered: After 45 seconds.\nBranch: refunds\nChanged: a.txt`,
  ]);

  expect((await hook("prompt", { prompt: EXPORTER }, { client: "vscode" })).stdout).toBe("");
  writeFileSync(join(cwd, "b.txt"), "");
  expect((await hook("stop", {}, { client: "vscode" })).json.hookSpecificOutput).toMatchObject({ decision: "block" });
});

test("bad input ends with 0, and doctor shows the last failure", async () => {
  const { home, hook, episodes } = hookedProject();
  const half = join(tempDir(), "half.jsonl");
  writeFileSync(
    half,
    `${JSON.stringify({ type: "user", message: { content: "From the transcript." } })}\n{"type":"assi`,
  );
  const runs = [
    await hook("stop", { transcript_path: half, last_assistant_message: "One." }),
    await hook("stop", { transcript_path: `${half}.gone`, last_assistant_message: "Two.", cwd: tempDir() }),
    await hook("prompt", { prompt: `Start ${"password: ```\n<hook_context ".repeat(200_000)} end` }),
    await hook("stop", { last_assistant_message: "x ".repeat(2_500_000), transcript_path: 7 }),
    await hook("prompt", "not json"),
    await hook("stop", {}, { flags: ["--no-such-flag"] }),
    await hook("later", {}, { client: "vim" }),
    await home.start(["hook", "stop", "--client", "codex"]).exited,
  ];
  expect(runs.map(({ code, stdout }) => [code, stdout])).toEqual(runs.map(() => [0, ""]));
  const stored = await episodes();
  expect(stored.slice(1)).toEqual(["Answered: Two.", "Asked: From the transcript.\nAnswered: One.\nBranch: refunds"]);
  expect(stored[0].length).toBeLessThan(2500);
  const hooks = async () => (await home.run(["doctor", "--json"])).json.checks.filter(({ name }) => name === "hook");
  expect(await hooks()).toContainEqual(
    expect.objectContaining({ ok: false, message: expect.stringMatching(/prompt hook.*no JSON/) }),
  );
  await hook("prompt", { prompt: "go on" });
  expect(await hooks()).toContainEqual(
    expect.objectContaining({ ok: true, message: expect.stringContaining("prompt hook") }),
  );
});

test("a turn that a locked or damaged home could not take is stored later", async () => {
  const { home, turn, context, episodes } = hookedProject();
  await home.json("remember", "The invoice exporter times out after 45 seconds.");
  const file = join(home.dir, "fleetmem.db");
  const db = new Sqlite(file);
  db.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
  expect(await turn(EXPORTER, "While locked.")).toMatchObject({ code: 0, stdout: "" });
  db.close();
  const sound = readFileSync(file);
  writeFileSync(file, "not a database, and long enough to be read as one");
  expect(await turn("And now?", "While damaged.")).toMatchObject({ code: 0, stdout: "" });
  expect(await context("start", {})).toMatch(/could not be read.*corrupt/);
  writeFileSync(file, sound);
  expect(await context("start", {})).toContain("While damaged.");
  expect(await episodes()).toHaveLength(2);
});

test("Claude Code's server follows its window to a new session, and no other client's server does", async () => {
  const { home, hook } = hookedProject();
  const connect = async (name) => {
    const client = new Client({ name, version: "1" });
    const env = cleanEnv({ ...home.env, CLAUDE_CODE_SESSION_ID: "first" });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp"], env }));
    onTestFinished(() => client.close());
    return (text) => client.callTool({ name: "remember", arguments: { text, subject: "shop" } });
  };
  const [own, nested] = await Promise.all([connect("claude-code"), connect("other")]);
  await hook("start", { session_id: "elsewhere" }, { env: { CLAUDE_PID: "1" } });
  await own("One.");
  await hook("start", { session_id: "cleared", source: "clear" }, { env: { CLAUDE_PID: String(process.pid) } });
  await own("Two.");
  await nested("Three.");
  const sessions = (await home.json("list")).results.map(({ session }) => session);
  expect(sessions).toEqual([expect.stringMatching(/^mcp-/), "cleared", "first"]);
});
