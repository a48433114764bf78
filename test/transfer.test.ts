import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { tempDir, testHome } from "./support/processes.js";

const FIXTURES = "test/fixtures/import";

it("says what it imported, and names each skipped line", async () => {
  const home = testHome();
  const ran = await home.run(["import", "-"], { input: '{"text":"Good"}\n{"text":\n' });
  expect(ran).toMatchObject({ code: 0, stdout: "Imported 1 record into ops (1 skipped).\n" });
  expect(ran.stderr).toContain("Skipped line 2: It is not valid JSON");
  expect(await home.error("import", "missing.jsonl")).toMatchObject({ code: "not_found", exit: 3 });
  expect(await home.error("import", FIXTURES, "--format", "xml")).toMatchObject({ code: "invalid_input", exit: 2 });
});

it("takes back each form of its own export", async () => {
  const first = testHome();
  for (const name of ["memories.csv", "claude-code"]) await first.json("import", join(FIXTURES, name));
  const { stdout } = await first.run(["export"]);
  const folder = join(tempDir(), "notes");
  expect(await first.json("export", folder, "--format", "markdown")).toEqual({ exported: 7, path: folder });
  expect(readdirSync(folder)).toHaveLength(7);

  const second = testHome();
  expect(await second.json("import", folder)).toMatchObject({ imported: 7 });
  expect((await second.run(["export", "--all"])).stdout).toBe(stdout);
  const oneValue = JSON.stringify(await first.json("export"));
  expect((await second.run(["import", "-", "--json"], { input: oneValue })).json).toMatchObject({ unchanged: 7 });
});

it("an import that is killed can be run again, and ends with the same result", async () => {
  // Lines repeat, so a second run must count their occurrences as the first did.
  const texts = Array.from({ length: 3000 }, (_, n) => `Fact ${n % 700} ${"of some length ".repeat(4)}`);
  const lines = texts.map((text) => `${JSON.stringify({ text })}\n`);
  const home = testHome();
  const count = async () => (await home.json("list", "--limit", "1")).total;

  const killed = home.start(["import", "-"]);
  killed.child.stdin.write(lines.slice(0, 2200).join(""));
  await expect.poll(count).toBeGreaterThan(0);
  expect((await killed.stop("SIGKILL")).signal).toBe("SIGKILL");

  const before = await count();
  const again = await home.run(["import", "-", "--json"], { input: lines.join("") });
  expect(again.json).toMatchObject({ imported: texts.length - before, unchanged: before, skipped: [] });
  expect((await home.json("export")).results.map((record) => record.text)).toEqual(texts);
});

it("a thin client reads the file itself, and writes as its token's agent", async () => {
  const server = testHome();
  const { api } = await server.serve();
  const { token } = await server.json("token", "create", "--agent", "ci", "--workspace", "ops");
  const unused = join(tempDir(), "home");
  const client = testHome({ FLEETMEM_URL: api, FLEETMEM_TOKEN: token, FLEETMEM_AGENT: undefined }, unused);
  expect(await client.json("import", join(FIXTURES, "server-memory.jsonl"))).toMatchObject({ imported: 9 });
  const { results } = await client.json("export", "--about", "Postgres");
  expect(results).toMatchObject([{ agent: "ci", text: "Postgres (database)" }]);
  expect(existsSync(unused)).toBe(false);
});
