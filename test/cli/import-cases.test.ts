// Model-written inputs, each of a kind that a reader once got wrong.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { tempDir, testHome } from "../support/processes.js";

const DIR = "test/fixtures/import/ordinary";
const CASES = JSON.parse(readFileSync(join(DIR, "cases.json"), "utf8"));

test.each(CASES.map((one) => [one.kind, one]))("%s", async (_, { file, then, how, expect: wanted }) => {
  const [home, path] = [testHome({ FLEETMEM_SUBJECT: undefined }), join(tempDir(), basename(file))];
  cpSync(join(DIR, file), path, { recursive: true });
  const result = await home.json("import", path, ...(then ? [] : how.split(" ").slice(2)));
  expect(result).toMatchObject({ skipped: [], ...(wanted.warnings && { warnings: wanted.warnings }) });
  if (then) {
    cpSync(join(DIR, then), path);
    expect(await home.json("import", path, "--sync")).toMatchObject({ imported: 1, retired: 1, stale: 0 });
  }
  const { results } = await home.json("list");
  if (wanted.texts) expect(results.map(({ text }) => text)).toEqual(wanted.texts);
  const holding = (parts) => results.find(({ text }) => parts.every((part) => text.includes(part)));
  for (const parts of wanted.together ?? [])
    expect(holding(parts), parts.join()).toMatchObject(wanted.subject ? { subject: wanted.subject } : {});
  if (wanted.at) expect(results.map(({ at }) => at.slice(0, 10))).toEqual([wanted.at]);
});

test("a table with no column for the text has its columns named", async () => {
  expect((await testHome().error("import", join(DIR, "notion.csv"))).message).toContain('"Name", "Tags", "Created"');
});

test("--watch follows a folder until it is stopped", async () => {
  const [home, dir] = [testHome(), tempDir()];
  const texts = async () => (await home.json("list")).results.map(({ text }) => text);
  writeFileSync(join(dir, "a.md"), "- npm");
  const watcher = home.start(["import", dir, "--sync", "--watch"]);
  await expect.poll(texts).toEqual(["npm"]);
  writeFileSync(join(dir, "a.md"), "");
  await expect.poll(() => watcher.output.stderr).toContain("Nothing was retired");
  writeFileSync(join(dir, "b.md"), "- pnpm");
  await expect.poll(texts).toEqual(["pnpm"]);
  expect(await watcher.stop()).toMatchObject({ code: 0, stdout: expect.stringContaining("1 retired") });
});
