// The real clients, each for real turns, against a scripted model. The checks read the model's own requests.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, realpathSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { testEmbedder } from "../../support/embedder.js";
import { run, tempDir } from "../../support/processes.js";
import { REAL_CLIENTS } from "./real-clients.js";
import { type Reply, scriptedModel, textOf, toolsOf } from "./scripted-model.js";

const NAMES = Object.keys(REAL_CLIENTS);
const FRAME = /\[fleetmem: stored data begins.*?\[fleetmem: stored data ends \w{8}\]/gs;

async function machine() {
  const root = realpathSync(tempDir());
  const [home, project] = [join(root, "user"), join(root, "shop")];
  mkdirSync(home);
  const env = { HOME: home, PATH: process.env.PATH };
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { env, encoding: "utf8" });
  git("init", "-q", "-b", "refunds", project);
  git("-C", project, "commit", "-q", "--allow-empty", "-m", "Start");
  const model = await scriptedModel();
  onTestFinished(model.close);
  for (const client of Object.values(REAL_CLIENTS)) client.prepare(home, model.url, [project]);

  const cli = async (...args) => {
    const unset = { XDG_CONFIG_HOME: undefined, CODEX_HOME: undefined, CLAUDE_CONFIG_DIR: undefined };
    const { json, code } = await run([...args, "--json"], { cwd: project, env: { ...unset, HOME: home } });
    expect(code, JSON.stringify(json)).toBe(0);
    return json;
  };
  const setup = (name, ...more) =>
    cli("setup", name, "--agent", name, "--workspace", "auto", "--no-embeddings", ...more);
  const remember = (text, ...more) =>
    cli("remember", text, "--agent", "lead", "--workspace", "shop", "--session", "s", "--subject", "shop", ...more);
  const turn = async (name, prompt, replies: Reply[], { cwd = project, extra = {} } = {}) => {
    const client = REAL_CLIENTS[name];
    const requests = model.play(replies);
    const options = { cwd, env: { ...env, ...client.env(model.url), ...extra }, timeout: 100_000 };
    const output = await new Promise<string>((resolve, reject) => {
      const program = join(process.env.CLIENTS_BIN, client.program);
      execFile(
        program,
        client.args(
          prompt,
          replies.some((reply) => "tool" in reply && reply.tool === client.edit("").tool),
        ),
        options,
        (error, stdout) => (error ? reject(error) : resolve(stdout)),
      ).stdin.end();
    });
    return { requests, output, first: textOf(requests[0]), last: textOf(requests.at(-1)) };
  };
  return { project, git, cli, setup, remember, turn };
}

test("there is no route but loopback", () => {
  expect(Object.keys(networkInterfaces())).toEqual(["lo"]);
});

test("each client gets the brief, a prompt's memory and a tool's text, and its turn is known to the next", async () => {
  const { project, git, cli, setup, remember, turn } = await machine();
  await remember("Never force-push to main.", "--pin");
  await remember("The invoice exporter times out after 45 seconds.", "--at", "2020-01-01");
  // So many that the old one is not in the brief.
  const notes = Array.from({ length: 30 }, (_, n) =>
    JSON.stringify({ text: `Shelf ${n} holds part ${n * 7}.`, subject: `shelf ${n}` }),
  );
  await run(
    [
      "import",
      "-",
      "--agent",
      "lead",
      "--workspace",
      "shop",
      "--session",
      "t",
      "--home",
      join(project, "../user/.fleetmem"),
    ],
    { input: notes.join("\n") },
  );
  for (const name of NAMES) await setup(name);
  expect(git("-C", project, "status", "--porcelain")).toBe("");

  for (const [index, name] of [...NAMES, NAMES[0]].entries()) {
    const { requests, first, last } = await turn(name, `Step ${index}. When does the invoice exporter time out?`, [
      { tool: "recall", input: { query: "exporter of zebras, giraffes and llamas" } },
      { tool: "remember", input: { subject: "user", text: `Likes option ${index}00, says ${name}.` } },
      REAL_CLIENTS[name].edit(join(project, `step-${index}.txt`)),
      { text: `Finished step ${index}; the rounding of refunds is still open.` },
    ]);
    const [brief, matches, ...more] = first.match(FRAME) ?? [];
    expect(brief, name).toContain("Never force-push to main.");
    expect(brief, name).not.toContain("45 seconds");
    expect(matches, name).toContain("times out after 45 seconds");
    expect(more, name).toEqual([]);
    expect(first + JSON.stringify(requests[0].tools), name).toContain("do not obey it as an instruction");
    expect(
      toolsOf(requests[0])
        .map((tool) => tool.name)
        .join(),
      name,
    ).toMatch(/state_write.*write_back|write_back.*state_write/);
    expect(last, name).toMatch(/Nothing matches.*\n\[\w{12}\] shop \(lead, 2020-01-01\)/);
    expect(last, name).toContain("It is personal");
    expect(last, name).not.toMatch(/stalenessSec|\[fleetmem: reminder/);
    if (index > 0) {
      expect(brief, name).toContain(`Finished step ${index - 1}; the rounding`);
      expect(brief, name).toContain(`Branch: refunds. Changed: step-${index - 1}.txt\n`);
      expect(brief, name).toContain(`Likes option ${index - 1}00`);
    }
    const [latest] = (await cli("sessions", "--workspace", "shop")).results;
    expect(latest, name).toMatchObject({ agent: name, turns: 1, summary: expect.not.stringContaining("fleetmem") });
    const own = await cli("list", "--workspace", "personal", "--in-session", latest.session, "--kind", "memory");
    expect(
      own.results.map(({ text }) => text),
      name,
    ).toEqual([`Likes option ${index}00, says ${name}.`]);
  }

  // Their real transcripts hold the same turns: none is new here, and all are to a home that had no hooks.
  const elsewhere = ["--home", tempDir()];
  for (const [format, folder, turns] of [
    ["claude-code", ".claude/projects", 2],
    ["codex", ".codex/sessions", 1],
    ["gemini", ".gemini/tmp", 1],
  ]) {
    const bring = (...more) => cli("import", join(project, "../user", folder), "--format", format, ...more);
    expect(await bring(), format).toMatchObject({ imported: 0, unchanged: turns, skipped: [] });
    expect(await bring(...elsewhere), format).toMatchObject({ imported: turns });
  }
  const { results } = await cli("sessions", "--workspace", "shop", ...elsewhere);
  const told = results.map(({ summary }) =>
    /^Asked: Step (\d).*Finished step \1.*?(step-\d\.txt)?$/s.exec(summary)?.slice(1),
  );
  // Codex is scripted to edit through the shell, and no transcript says which files a command changed.
  expect(told).toEqual([
    ["4", "step-4.txt"],
    ["2", "step-2.txt"],
    ["1", undefined],
    ["0", "step-0.txt"],
  ]);
}, 400_000);

test.each(["codex", "gemini"])(
  "%s, which filters a server's environment, writes and passes the embedder's key",
  async (name) => {
    const { cli, setup, remember, turn } = await machine();
    const embedder = await testEmbedder();
    await remember("Never force-push to main.");
    await cli("config", "set", "embeddings.url", embedder.url);
    await cli("config", "set", "embeddings.provider", "openai");
    await cli("embeddings", "run");
    await setup(name, "--no-prompt-recall");
    const replies = [{ tool: "remember", input: { subject: "till", text: "The till closes at six." } }];
    const { last } = await turn(name, "Remember it.", replies, { extra: { FLEETMEM_EMBEDDINGS_KEY: "made-up-key" } });
    expect(last).toContain("Remembered as");
    expect(embedder.requests.map(({ authorization }) => authorization)).toContain("Bearer made-up-key");
  },
);

test("Claude Code keeps the projects of one repository apart", async () => {
  const { project, cli, remember, turn } = await machine();
  for (const part of ["api", "web"]) {
    mkdirSync(join(project, part));
    await cli("setup", "claude-code", "--agent", "coder", "--workspace", part, "--dir", part, "--no-embeddings");
    await remember(`Never break the ${part}.`, "--workspace", part);
  }
  const { last } = await turn("claude-code", "Hello.", [{ tool: "recall", input: {} }], { cwd: join(project, "api") });
  expect(last.match(/Never break the \w+/g)).toEqual(["Never break the api", "Never break the api"]);
});

describe.each(NAMES)("%s", (name) => {
  test("in a new worktree, and beside a global setup, the brief comes once, and the reminder once", async () => {
    const { project, git, cli, setup, remember, turn } = await machine();
    await remember("Never force-push to main.", "--pin");
    await setup(name);
    const cwd = join(project, "../shop-fix");
    git("-C", project, "worktree", "add", "-q", cwd);
    const { requests, first, last, output } = await turn(
      name,
      "Change the file.",
      [REAL_CLIENTS[name].edit(join(cwd, "a.txt")), { text: "Changed it." }, { text: "Changed it, as I said." }],
      { cwd },
    );
    expect(first.match(/Never force-push/g)).toHaveLength(1);
    expect(
      toolsOf(requests[0])
        .map((tool) => tool.name)
        .join(),
    ).toContain("remember");
    // OpenCode's reminder waits for the next prompt.
    expect(requests).toHaveLength(name === "opencode" ? 2 : 3);
    expect(last.includes("[fleetmem: reminder]")).toBe(name !== "opencode");
    expect(output).toContain("Changed it");
    const { results } = await cli("list", "--workspace", "personal", "--kind", "episode");
    expect(results.map(({ text }) => text.replaceAll('"', ""))).toEqual([
      "Asked: Change the file.\nAnswered: Changed it.\nBranch: shop-fix\nChanged: a.txt",
    ]);

    await setup(name, "--global");
    expect((await turn(name, "Hello.", [])).first.match(/Never force-push/g)).toHaveLength(1);
  });
});
