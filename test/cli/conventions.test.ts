import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { run, tempDir, testHome } from "../support/processes.js";

test("a memory is stored, found, revised, forgotten and restored", async () => {
  const home = testHome();
  const saved = await home.json("remember", "Deploys need the VPN.", "--tag", "net,ops", "--pin");
  const prefix = saved.id.slice(0, 6);
  expect((await home.json("recall", "deploying", "vpn")).results).toMatchObject([
    { id: saved.id, agent: "builder", subject: "staging", tags: ["net", "ops"], pinned: true },
  ]);
  await home.json("revise", prefix, "Deploys need a key.", "--base", saved.version, "--no-pin");
  expect(await home.error("revise", prefix, "Late.", "--base", saved.version)).toMatchObject({
    code: "stale_base",
    exit: 5,
    text: "Deploys need a key.",
  });
  await home.json("forget", prefix);
  expect(await home.error("get", prefix)).toMatchObject({ code: "not_found", exit: 3 });
  await home.json("restore", prefix);
  expect((await home.json("list")).results).toMatchObject([{ text: "Deploys need a key.", pinned: false }]);
});

test("options stand anywhere, and flags beat the environment", async () => {
  const [home, other] = [testHome(), join(tempDir(), "new", "home")];
  const words = ["--home", other, "--json", "remember", "--agent=Tester", "- a list item", "--subject", "-5 °C"];
  const { id } = (await home.run([...words, "--at", "2026-03-14T09:30:00+01:00"])).json;
  expect(await home.json("get", id, "--home", other)).toMatchObject({
    text: "- a list item",
    agent: "tester",
    subject: "-5 °C",
    at: "2026-03-14T08:30:00.000Z",
  });
  expect(statSync(other).mode & 0o777).toBe(0o700);
  expect(existsSync(join(home.dir, "fleetmem.db"))).toBe(false);
});

test("- reads standard input, a key repeats, and a credential needs --allow-secret", async () => {
  const home = testHome();
  const piped = async (input: string, ...flags: string[]) =>
    (await home.run(["remember", "-", "--json", ...flags], { input })).json;
  const first = await piped("Line one\nlíne two\n", "--key", "k");
  expect(await piped("Line one\nlíne two", "--key", "k")).toMatchObject({ id: first.id, created: false });
  expect((await piped("Another text", "--key", "k")).error.code).toBe("key_reused");

  const secret = "-----BEGIN OPENSSH PRIVATE KEY-----";
  expect(await home.error("remember", secret)).toMatchObject({ code: "secret_detected", exit: 2 });
  expect(await home.json("remember", secret, "--allow-secret")).toMatchObject({ created: true });
});

test("--json prints one value for a mistake in the command line, and touches no home", async () => {
  const home = testHome();
  const mistakes = [[], ["remembr"], ["link"], ["remember"], ["remember", "two", "words"], ["list", "--limt", "1"]];
  const ran = await Promise.all(mistakes.map((words) => home.run(["--json", ...words])));
  for (const { code, json, stderr } of ran) {
    expect({ code, stderr, error: json.error.code }).toEqual({ code: 2, stderr: "", error: "invalid_input" });
  }
  expect(ran.map(({ json }) => json.error.hint)).toEqual([
    expect.stringContaining("--help"),
    expect.stringContaining("`fleetmem remember`"),
    expect.stringContaining("link add"),
    expect.stringContaining("fleetmem remember --help"),
    expect.stringContaining("quotes"),
    expect.stringContaining("--limit"),
  ]);
  expect(existsSync(join(home.dir, "fleetmem.db"))).toBe(false);
});

test("an error for people goes to standard error with its hint; a typed subject never filters a read", async () => {
  const home = testHome();
  expect(await home.run(["list", "--subject", "staging"])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/^error \(invalid_input\): .*\nhint: .*--about/),
  });
  expect(await home.error("list", "--fresh", "--local")).toMatchObject({ code: "invalid_input", exit: 2 });
});

test("--workspace auto names the repository, and a mistyped workspace says so", async () => {
  const [home, cwd] = [testHome(), tempDir()];
  execFileSync("git", ["init", "-q"], { cwd });
  execFileSync("git", ["remote", "add", "origin", "git@example.com:acme/shop.git"], { cwd });
  await home.run(["remember", "Tests need Docker.", "--workspace", "auto"], { cwd });
  const [{ name }] = (await home.json("workspace", "list")).results;
  expect(name).toContain("shop");
  const also = await home.run(["recall", "docker", "--also", "auto", "--json"], { cwd });
  expect(also.json.results).toMatchObject([{ workspace: name }]);
  const { code, stderr } = await home.run(["recall", "docker", "--workspace", `${name}s`]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining(`Did you mean "${name}"?`) });
});

test("escape codes in stored text come out as text, and unchanged in JSON", async () => {
  const home = testHome();
  const text = "alert \x1b]0;title\x07 \x1b[2J \u009b31m \rover \u202egnp.exe";
  const { id } = await home.json("remember", text, "--tag", "\x1b[5m", "--meta", JSON.stringify({ "\x1b": "\u009b" }));
  const reads = [["recall", "alert"], ["list"], ["get", id], ["history", id], ["get", id, "--json"]];
  const ran = await Promise.all(reads.map((words) => home.run(words)));
  for (const { stdout } of ran) {
    expect(stdout).toContain("alert \\u001b]0;title\\u0007");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  expect(ran.at(-1)?.json.text).toBe(text);
});

test("a reader that leaves is no error, a slow one gets everything, and lost output is an error", async () => {
  const home = testHome();
  const lines = Array.from({ length: 12 }, (_, index) => JSON.stringify({ text: `${index} ${"word ".repeat(9000)}` }));
  await home.run(["import", "-"], { input: lines.join("\n") });
  expect((await home.json("list")).results).toHaveLength(12);

  const left = home.start(["list", "--json"]);
  left.child.stdout.destroy();
  expect(await left.exited).toMatchObject({ code: 0, stderr: "" });

  const lost = await home.run(["list"], { through: ["sh", "-c", 'exec "$@" 1</dev/null', "sh"] });
  expect(lost).toMatchObject({ code: 1, stderr: expect.stringContaining("could not be written") });
});

test("help and the version need no home", async () => {
  const HOME = tempDir();
  const lines = [[], ["help", "link", "add"], ["recall", "--help"], ["--version"]];
  const [all, link, recall, version] = await Promise.all(lines.map((words) => run(words, { env: { HOME } })));
  expect(all).toMatchObject({ code: 0, stdout: expect.stringMatching(/remember +Store a memory/) });
  expect(link?.stdout).toContain("Usage: fleetmem link add");
  expect(recall?.stdout).toMatch(/--fresh[\s\S]*Examples:/);
  expect(version?.stdout).toMatch(/^\d+\.\d+\.\d+/);
  expect(existsSync(join(HOME, ".fleetmem"))).toBe(false);
});
