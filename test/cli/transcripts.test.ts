import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { hookedProject } from "../support/hooks.js";
import { tempDir } from "../support/processes.js";

const at = (minute) => `2025-03-04T10:${minute}:00.000Z`;
const jsonLines = (lines) => lines.map((line) => JSON.stringify(line)).join("\r\n");

function saved(dir, name, text) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), text);
  return join(dir, name);
}

function claudeLines(cwd, sessionId = "window-1") {
  const line = (type, minute, content, more = {}) => ({
    parentUuid: null,
    type,
    message: { role: type, content },
    timestamp: at(minute),
    cwd,
    sessionId,
    gitBranch: "refunds",
    ...more,
  });
  return [
    line("user", 10, "Round once. Password: Zx81kq0wTr7vB2mN9pLs"),
    line("assistant", 11, [{ type: "tool_use", name: "Edit", input: { file_path: join(cwd, "src/refund.ts") } }]),
    line("user", 11, [{ type: "tool_result", content: "tool output" }]),
    line("user", 11, "a helper's prompt", { isSidechain: true }),
    line("assistant", 12, [{ type: "text", text: "Refunds round once." }]),
    line("user", 12, "Stop hook feedback:\n[fleetmem: reminder] If this session taught you something"),
    line("assistant", 13, [{ type: "text", text: "Nothing to store." }]),
    ...[20, 30].flatMap((minute) => [
      line("user", minute, "go on"),
      line("assistant", minute + 1, [{ type: "text", text: "Done." }]),
    ]),
  ];
}

test("a transcript becomes the episodes that the hook has not stored, in its project, with a life from now", async () => {
  const { home, cwd, turn, episodes } = hookedProject();
  await turn("go on", "Done.");
  const file = saved(tempDir(), "a.jsonl", `\uFEFF${jsonLines(claudeLines(cwd))}\n{"type": "user", "mess`);
  const bring = () => home.json("import", file, "--workspace", "elsewhere");
  expect(await bring()).toMatchObject({ imported: 2, unchanged: 1, skipped: [{ line: 12 }], workspaces: ["personal"] });
  expect((await episodes()).at(-1)).toBe(
    "Asked: Round once. Password: [masked]\nAnswered: Refunds round once.\nBranch: refunds\nChanged: src/refund.ts",
  );
  expect((await home.json("sessions")).results).toMatchObject([{ session: "window-1", turns: 3, startedAt: at(12) }]);
  const [first] = (await home.json("list", "--workspace", "personal", "--kind", "episode", "--until", at(15))).results;
  expect(Date.parse(first.expiresAt) - Date.now()).toBeGreaterThan(89 * 86_400_000);
  expect((await home.json("workspace", "list")).results).toMatchObject([{ name: "personal", local: true }]);
  await home.json("forget", first.id, "--purge", "--workspace", "personal");
  expect(await bring()).toMatchObject({ imported: 0, unchanged: 3 });
});

test("a hook's episode that was purged does not return from the transcript", async () => {
  const { home, cwd, turn } = hookedProject();
  const startedAt = new Date().toISOString();
  await turn("A secret plan", "Noted.");
  const lines = claudeLines(cwd)
    .slice(-2)
    .map((line, n) => ({ ...line, timestamp: n === 0 ? startedAt : new Date().toISOString() }));
  await home.json("forget", "--in-session", "window-1", "--purge");
  expect(await home.json("import", saved(tempDir(), "a.jsonl", jsonLines(lines)))).toMatchObject({
    imported: 0,
    unchanged: 1,
  });
});

test("the folders of Codex and Gemini CLI are read, also for a project that has gone, and setup offers them", async () => {
  const { home, cwd } = hookedProject();
  const user = tempDir();
  const item = (role, text) => ({
    timestamp: at(10),
    type: "response_item",
    payload: { type: "message", role, content: [{ text }] },
  });
  const git = { branch: "main", repository_url: "git@example.com:acme/cart.git" };
  const codex = [
    { type: "session_meta", payload: { id: "c1", cwd: "/gone/cart", git } },
    item("user", "<environment_context>x</environment_context>"),
  ];
  saved(
    user,
    ".codex/sessions/2025/rollout-1.jsonl",
    jsonLines([...codex, item("user", "Fix the cart"), item("assistant", "Fixed.")]),
  );
  const messages = [
    { type: "user", content: "Why [so] slow?", timestamp: at(10) },
    { type: "gemini", content: "An index.", timestamp: at(11) },
  ];
  saved(
    user,
    ".gemini/tmp/shop/chats/session-1.json",
    JSON.stringify({ sessionId: "g1", projectHash: "h", messages }, null, 2),
  );
  saved(
    user,
    ".gemini/tmp/shop/chats/session-2.jsonl",
    jsonLines([{ sessionId: "g2", projectHash: "h" }, ...messages]),
  );
  saved(user, ".gemini/tmp/shop/.project_root", cwd);
  saved(user, ".gemini/tmp/shop/logs.json", "[]");

  const env = {
    HOME: user,
    CODEX_HOME: undefined,
    GEMINI_CLI_HOME: undefined,
    FLEETMEM_AGENT: undefined,
    FLEETMEM_WORKSPACE: undefined,
  };
  for (const [client, count] of [
    ["codex", 1],
    ["gemini", 2],
  ]) {
    const setup = await home.run(
      ["setup", client, "--agent", "coder", "--workspace", "ops", "--no-embeddings", "--json"],
      { env, cwd },
    );
    const [, found, command] = /It has (\d+) earlier.*run: fleetmem (.*)/.exec(setup.json.notes.join("\n"));
    expect([Number(found), (await home.run([...command.split(" "), "--json"], { env })).json]).toMatchObject([
      count,
      { imported: count, skipped: [] },
    ]);
  }
  const sessionsIn = async (name) =>
    (await home.json("sessions", "--workspace", name)).results
      .map(({ agent, session }) => `${agent} ${session}`)
      .sort();
  expect([await sessionsIn("acme-cart"), await sessionsIn("ops")]).toEqual([["codex c1"], ["gemini g1", "gemini g2"]]);
});
