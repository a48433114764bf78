import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { hookedProject } from "../../support/hooks.js";
import { cleanEnv, tempDir, testHome } from "../../support/processes.js";

// Follows the README word for word, as a new user with an empty home. It is a lane of its own because
// `npm start` takes the default port.

const CLONE = resolve(".");
const README = readFileSync("README.md", "utf8");

test("every command and snippet in the README does what it says", { timeout: 600_000 }, async () => {
  const blocks = [...README.matchAll(/^```\w*\n(.*?)^```$/gms)].map((match) => match[1]);
  const prefix = tempDir();
  const machine = () =>
    cleanEnv({ HOME: tempDir(), PATH: `${join(prefix, "bin")}:${process.env.PATH}`, npm_config_prefix: prefix });
  const [first, second, project] = [machine(), machine(), tempDir()];
  const sh = (script, env = first, cwd = project) =>
    execFileSync("bash", ["-ec", script], { env, cwd, encoding: "utf8" });

  /** Starts a command that keeps running, and returns its output once that has `ready` in it, with a way to stop it. */
  async function serving(script, cwd, ready) {
    const child = spawn("bash", ["-ec", script], { env: first, cwd, detached: true });
    const closed = once(child, "close");
    const stop = () =>
      child.exitCode === null && child.signalCode === null && process.kill(-child.pid, "SIGINT") ? closed : undefined;
    onTestFinished(stop);
    let output = "";
    const gather = (text) => {
      output += text;
    };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", gather);
    await expect.poll(() => output, { timeout: 300_000 }).toContain(ready);
    return stop;
  }

  // The next test makes this one.
  blocks.shift();
  const [start, tests] = blocks.shift().trim().split("\n");
  await (await serving(start, CLONE, "Connect an agent"))();
  // `.ci/run` has run this one already.
  expect(tests).toMatch(/^npm test /);

  sh(blocks.shift(), first, CLONE);
  expect(sh(blocks.shift())).toContain("Staging deploys need the VPN.");
  const { command, args } = JSON.parse(readFileSync(join(first.HOME, ".claude.json"), "utf8")).projects[project]
    .mcpServers.fleetmem;
  const client = new Client({ name: "readme", version: "1.0.0" });
  await client.connect(new StdioClientTransport({ command, args, env: { HOME: tempDir() } }));
  const recalled = await client.callTool({ name: "recall", arguments: { query: "what do deploys need?" } });
  await client.close();
  expect(recalled.structuredContent.results).toMatchObject([{ text: "Staging deploys need the VPN." }]);

  // Here the two machines share one folder, with nothing to copy it.
  const [create, entering] = blocks.shift().trim().split("\n");
  mkdirSync(join(first.HOME, "Dropbox"));
  symlinkSync(join(first.HOME, "Dropbox"), join(second.HOME, "Dropbox"));
  expect(sh(entering.replace("TOKEN", /fmv1_\S+/.exec(sh(create))[0]), second)).toContain("for personal");

  // The one change to the text: tests stay on loopback.
  const [serve, invite, joining, recall] = blocks.shift().replace("0.0.0.0:7441", "127.0.0.1:0").trim().split("\n");
  const stopHub = await serving(serve, project, "is ready");
  sh(joining.replace("TOKEN", sh(invite).trim()), second);
  expect(sh(recall, second)).toContain("Staging deploys need the VPN.");
  await stopHub();
  sh(blocks.shift(), first, CLONE);

  mkdirSync(join(project, "node_modules"));
  symlinkSync(CLONE, join(project, "node_modules", "fleetmem"));
  writeFileSync(join(project, "example.mjs"), blocks.shift());
  expect(sh("node example.mjs")).toMatch(/^A deploy times out when the VPN is down\..*stalenessSec/s);

  expect(sh(blocks.shift())).toMatch(
    /Recorded DEC-001.*The gateway drops calls at 15 s.*Move checkout to the new gateway/s,
  );
  expect(blocks).toEqual([]);
});

test("the README opens with what the start hook really prints", async () => {
  const { home, cwd, hook, context } = hookedProject(testHome({ FLEETMEM_AGENT: "coder", FLEETMEM_WORKSPACE: "shop" }));
  await hook("prompt", { prompt: "Make refunds round only once." });
  mkdirSync(join(cwd, "src"));
  writeFileSync(join(cwd, "src/refund.ts"), "");
  const agent = await home.mcp("--personal", "personal");
  await agent.data("remember", { subject: "money", text: "Amounts are always integer cents." });
  await agent.data("remember", { subject: "user", text: "Prefers small commits." });
  await hook("stop", { last_assistant_message: "Full refunds now round once. Partial refunds are still to do." });
  const timeless = (text) => text.replace(/\d{4}-\d\d-\d\d( \d\d:\d\d)?|id \w{8}/g, "…");
  const [, shown] = /^```text\n(.*?)^```$/ms.exec(README);
  expect(timeless(await context("start", { session_id: "next" }, { client: "codex" }))).toContain(
    `]\n${timeless(shown)}[`,
  );
});

const MANUAL = ["README.md", "CONTRIBUTING.md", "docs/*.md", "bench/README.md"];
const PAGES = execFileSync("git", ["ls-files", ...MANUAL], { encoding: "utf8" })
  .trim()
  .split("\n");

function linksIn(page: string): { page: string; file: string; anchor: string | undefined }[] {
  return [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(
    ([, path, anchor]) => ({
      page,
      file: path ? join(dirname(page), path) : page,
      anchor,
    }),
  );
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string): string[] {
  const prose = readFileSync(page, "utf8").replace(/^```.*?^```$/gms, "");
  return [...prose.matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("every link between the docs leads to a file", () => {
  const links = PAGES.flatMap(linksIn).map(({ file }) => file);
  expect(links).toContain("docs/install.md");
  expect(links.filter((link) => !existsSync(link))).toEqual([]);
});

test("every link to a section leads to a heading", () => {
  const links = PAGES.flatMap(linksIn).filter(({ file, anchor }) => anchor && file.endsWith(".md"));
  expect(links).not.toEqual([]);
  expect(links.filter(({ file, anchor }) => !anchorsOf(file).includes(anchor))).toEqual([]);
});

test.each(["README.md", "docs/README.md"])("%s lists every page", (index) => {
  const listed = linksIn(index).map(({ file }) => file);
  expect(PAGES.filter((page) => !page.endsWith("README.md") && !listed.includes(page))).toEqual([]);
});
