import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { as, BUILDER, failure, tempDir, testNode } from "../../../test/support/nodes.js";
import { LIMITS } from "../../limits.js";
import { ContentKeys } from "./content-keys.js";
import { importThrough } from "./import-calls.js";
import { includes, union, valuesOf, without } from "./sources/ranges.js";

function notes(files = {}) {
  const [node, dir] = [testNode(), tempDir()];
  const me = as(node);
  const write = (name, text) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  const bring = (name = "", options = {}, caller = {}) => {
    const identity = { ...BUILDER, subject: undefined, ...caller };
    const call = (operation, input, own) => node.call(operation, input, { ...identity, ...own });
    return importThrough(call, join(dir, name), { identity, home: node.parts.home.dir, ...options });
  };
  const all = async () => (await me.list({ limit: 1000 })).results;
  return {
    ...{ node, me, dir, write, bring, all },
    sync: (name = "", options = {}) => bring(name, { sync: true, ...options }),
    texts: async () => (await all()).map(({ text }) => text).sort(),
    idOf: async (word) => (await all()).find(({ text }) => text.includes(word)).id,
    frames: () => node.parts.frames.logOf("ops").position,
  };
}

test("an import says what is stale, and only a sync retires it", async () => {
  const { write, bring, sync, texts, frames } = notes({ "a.md": "# T\n- npm\n- tabs" });
  await bring();
  write("a.md", "# T\n- pnpm\n- tabs");
  expect(await sync("", { dryRun: true })).toMatchObject({ imported: 1, retired: 1 });
  for (const imported of [1, 0]) expect(await bring()).toMatchObject({ imported, stale: 1, retired: 0 });
  expect(await texts()).toEqual(["T: npm", "T: pnpm", "T: tabs"]);
  expect(await sync()).toMatchObject({ unchanged: 2, stale: 0, retired: 1 });
  const before = frames();
  expect(await sync()).toMatchObject({ imported: 0, unchanged: 2, stale: 0, retired: 0 });
  expect([await texts(), frames()]).toEqual([["T: pnpm", "T: tabs"], before]);
});

test("a folder with too many files is refused before any is imported", async () => {
  const { write, bring, texts } = notes({ "a.md": "- first" });
  await bring();
  vi.spyOn(LIMITS, "importFiles", "get").mockReturnValue(2);
  write("b.md", "- second");
  write("picture.png", "not counted");
  expect(await bring()).toMatchObject({ imported: 1 });
  write("c.md", "- third");
  expect(await failure(bring())).toMatchObject({ code: "too_large", message: expect.stringContaining("has 3 files") });
  expect(await texts()).toEqual(["first", "second"]);
});

test("a retired line returns, a forgotten one does not, and a revised one is kept", async () => {
  const page = "# T\n- retired\n- forgotten\n- revised\n- stays";
  const { me, dir, write, sync, texts, idOf } = notes({ "a.md": page });
  await sync();
  await me.forget({ id: await idOf("forgotten") });
  await me.revise({ id: await idOf("revised"), text: "better" });
  for (let round = 0; round < 2; round++) {
    write("a.md", "# T\n- stays");
    expect(await sync()).toMatchObject({ retired: 1 });
    write("a.md", page);
    expect(await sync()).toMatchObject({ imported: 1 });
  }
  renameSync(join(dir, "a.md"), join(dir, "b.md"));
  await sync();
  expect(await texts()).toEqual(["T: retired", "T: stays", "better"]);
  await me.forget({ id: await idOf("retired") });
  write("b.md", `${page}\n`);
  await sync();
  expect(await texts()).toEqual(["T: stays", "better"]);
});

test("memory follows a file as it is moved, retagged and deleted", async () => {
  const { dir, write, sync, all } = notes({ "a.md": "# A\n- one", "b.md": "# B\n- two" });
  await sync();
  const { id } = (await all()).find(({ subject }) => subject === "A");
  rmSync(join(dir, "a.md"));
  write("old/c.md", "# A\n- one");
  expect(await sync()).toMatchObject({ imported: 0, retired: 0, updated: 1 });
  write("old/c.md", "---\ntags: [archive]\n---\n# A\n- one");
  rmSync(join(dir, "b.md"));
  expect(await sync()).toMatchObject({ retired: 1, updated: 1 });
  expect(await all()).toMatchObject([{ id, tags: ["archive"], meta: { file: "old/c.md" } }]);
});

test("a sync touches only what its source brought", async () => {
  const shared = "# T\n- shared";
  const { me, dir, write, bring, sync, texts } = notes({
    "one/CLAUDE.md": `${shared}\n- first`,
    "two/CLAUDE.md": `${shared}\n- second`,
    "one/.rules/r.md": "# R\n- hidden",
  });
  await me.remember({ text: "T: first", subject: "T" });
  for (const name of ["one/.rules", "one", "two"]) await bring(name);
  await bring("one", {}, { workspace: "lab" });
  rmSync(join(dir, "one/.rules"), { recursive: true });
  write("one/CLAUDE.md", "# T\n- new");
  expect(await sync("one")).toMatchObject({ retired: 1 });
  expect(await texts()).toEqual(["R: hidden", "T: first", "T: new", "T: second", "T: shared"]);
  // A source that has moved no longer holds its lines in its old place.
  renameSync(join(dir, "two"), join(dir, "three"));
  await sync("three");
  write("three/CLAUDE.md", "# T\n- third");
  expect(await sync("three")).toMatchObject({ retired: 2 });
});

test("a record with a key is mended, and one that an agent wrote is not the file's", async () => {
  const row = (key, text) => JSON.stringify({ key, text, subject: "staging" });
  const { me, write, bring, sync, texts } = notes();
  await me.remember({ key: "mine", text: "by an agent" });
  const exported = JSON.stringify((await me.export({})).records[0]);
  write("a.jsonl", [row("port", "8081"), row("mine", "by an agent"), exported].join("\n"));
  await bring("a.jsonl");
  write("a.jsonl", `${row("port", "8082")}\n${row("other", "x")}`);
  expect(await bring("a.jsonl")).toMatchObject({ skippedTotal: 1, stale: 1 });
  expect(await sync("a.jsonl")).toMatchObject({ updated: 1, retired: 0, skippedTotal: 0 });
  expect(await bring("a.jsonl")).toMatchObject({ unchanged: 2, stale: 0 });
  expect(await texts()).toEqual(["8082", "by an agent", "x"]);
});

test("a source that is missing, empty or partly unreadable retires nothing without force", async () => {
  const rows = ['{"text": "one", "subject": "s"}', '{"text": "two", "subject": "s"}'];
  const { dir, write, sync, texts } = notes({
    "a.jsonl": rows.join("\n"),
    "notes/a.md": "- note",
    "notes/b.md": "- other",
  });
  for (const name of ["a.jsonl", "notes"]) await sync(name);
  write("a.jsonl", rows.join("\n").slice(0, -5));
  write("notes/a.md", "\0\0\0");
  for (const name of ["a.jsonl", "notes"])
    expect(await sync(name)).toMatchObject({ retired: 0, warnings: [expect.stringContaining("--force")] });
  write("a.jsonl", "");
  rmSync(join(dir, "notes"), { recursive: true });
  for (const name of ["a.jsonl", "notes"]) expect((await failure(sync(name))).hint).toContain("--force");
  expect(await texts()).toHaveLength(4);
  for (const name of ["a.jsonl", "notes"]) expect(await sync(name, { force: true })).toMatchObject({ retired: 2 });
});

test("what release 1 made of a file is not made again, and a sync mends it", async () => {
  const { me, bring, sync, texts, idOf } = notes({
    "CLAUDE.md": "# Rules\n## Git\nNever do these:\n- Force-push\n- Skip hooks\n- Rebase\n## Style\n- Tabs",
  });
  const keys = new ContentKeys();
  const old = [
    "Git: Never do these:",
    "Git: Force-push",
    "Git: Skip hooks",
    "Git: Rebase",
    "Style: Tabs",
    "Style: Of another CLAUDE.md",
  ];
  const asRelease1 = (text) => ({
    text,
    subject: "Rules",
    key: keys.next(JSON.stringify(["CLAUDE.md", text])),
    meta: { file: "CLAUDE.md" },
  });
  await me.import({ records: old.map(asRelease1) });
  await me.forget({ id: await idOf("Skip hooks") });
  await me.revise({ id: await idOf("Rebase"), text: "Rebasing is fine." });
  expect(await bring("CLAUDE.md")).toMatchObject({ imported: 0, unchanged: 4, stale: 3 });
  expect(await sync("CLAUDE.md")).toMatchObject({ imported: 0, retired: 1, stale: 0 });
  expect(await texts()).toEqual([
    "Rebasing is fine.",
    "Rules > Git: Never do these: Force-push",
    "Rules > Style: Tabs",
    "Style: Of another CLAUDE.md",
  ]);
  expect(await bring("CLAUDE.md")).toMatchObject({ imported: 0, stale: 0 });
});

test("a confined caller cannot retire another subject's memories by naming their numbers", async () => {
  const { node, sync, texts } = notes({ "a.md": "- theirs" });
  await sync();
  const confined = as(node, { scope: { about: "other" } });
  for (const said of [[[1, 2 ** 40]], []])
    expect(
      await confined.importSettle({ source: "/x", files: [{ path: "/x", records: 0, said }], sync: true }),
    ).toMatchObject({ retired: 0 });
  expect(await texts()).toEqual(["theirs"]);
});

test("ranges behave as the sets that they stand for", () => {
  const ranges = fc.array(fc.tuple(fc.nat(40), fc.nat(40))).map((runs) => union(runs));
  const property = fc.property(ranges, ranges, (a, b) => {
    const other = new Set(valuesOf(b));
    expect([...valuesOf(without(a, b))]).toEqual([...valuesOf(a)].filter((value) => !other.has(value)));
    for (let value = 0; value <= 41; value++) expect(includes(b, value)).toBe(other.has(value));
  });
  fc.assert(property, { seed: 19 });
});

const row = (fields) => `${JSON.stringify({ subject: "s", ...fields })}\n`;
const mem0 = (...texts) => JSON.stringify({ results: texts.map((memory, id) => ({ id, memory, user_id: "al" })) });

test.each([
  ["renamed, with no heading", "a.md", "- alpha\n- beta", "b.md", "- alpha\n- beta"],
  ["given other headings", "a.md", "## A\n- alpha\n- beta", "a.md", "# T\n## B\n- beta\n- alpha"],
  ["reformatted", "a.md", "- alpha\n  - one\n- _beta_", "a.md", "* alpha\n    * one\n* *beta*"],
  [
    "given other fields",
    "a.csv",
    "text,subject,edited\nalpha,s,1\nbeta,s,1",
    "a.csv",
    "text,subject,edited\nalpha,s,2\nbeta,s,2",
  ],
  ["edited under mem0's ids", "a.json", mem0("alpha", "beta"), "a.json", mem0("an alpha", "a beta")],
])("a file that is %s undoes no forget and no revision", async (_, name, before, newName, after) => {
  const { me, dir, write, sync, texts, idOf } = notes({ [name]: before });
  const again = () => sync(name.endsWith(".md") ? "" : name);
  await again();
  await me.forget({ id: await idOf("alpha") });
  await me.revise({ id: await idOf("beta"), text: "better" });
  rmSync(join(dir, name));
  for (const ending of ["", "\n"]) {
    write(newName, after + ending);
    expect([await again(), await texts()]).toMatchObject([{ imported: 0, unchanged: 2 }, ["better"]]);
  }
});

test("a forgotten line does not keep the same words out of another section or file", async () => {
  const { me, write, sync, texts, idOf } = notes({ "a.md": "## A\n- Port 1" });
  await sync();
  await me.forget({ id: await idOf("Port") });
  write("a.md", "## B\n- Port 1\n## A\n- Port 1");
  write("c.md", "## C\n- Port 1");
  await sync();
  expect(await texts()).toEqual(["B: Port 1", "C: Port 1"]);
});

test("a key belongs to the first file and the first row that have it, and follows a file that moves", async () => {
  const first = row({ key: "1", text: "first" });
  const { dir, write, sync, texts } = notes({ "a.jsonl": first });
  const again = () => sync("", { format: "jsonl" });
  await again();
  write("b.jsonl", row({ key: "1", text: "other" }) + row({ text: "own" }));
  expect(await sync("b.jsonl")).toMatchObject({ imported: 1, skippedTotal: 1 });
  write("a.jsonl", first + row({ key: "1", text: "second" }));
  expect(await again()).toMatchObject({ skippedTotal: 2, retired: 0 });
  renameSync(join(dir, "a.jsonl"), join(dir, "a2.jsonl"));
  expect([await again(), await texts()]).toMatchObject([{ retired: 0 }, ["first", "own"]]);
});

test("equal lines stay apart by their pages' dates and folders", async () => {
  const dated = (date) => `---\ndate: ${date}\n---\n# Standup\n- Failed`;
  const guide = "# CLAUDE.md\n## Run\n- npm start";
  const { sync, all } = notes({
    "jan.md": dated("2024-01-01"),
    "jun.md": dated("2024-06-01"),
    "auth/CLAUDE.md": guide,
    "billing/CLAUDE.md": guide,
  });
  await sync();
  expect((await all()).map(({ subject, text }) => `${subject} | ${text}`).sort()).toEqual([
    "Standup | Standup: Failed",
    "Standup | Standup: Failed",
    "auth | In auth/: Run: npm start",
    "billing | In billing/: Run: npm start",
  ]);
});

test("engram's export is told whatever the order of its lists", async () => {
  const observations = [{ id: 1, title: "Cache", content: "By lockfile", project: "ops" }];
  const { bring, texts } = notes({ "e.json": JSON.stringify({ prompts: [], observations, exported_at: "now" }) });
  await bring("e.json");
  expect(await texts()).toEqual(["Cache: By lockfile"]);
});

test("several new files may say what one has said before", async () => {
  const { write, sync, texts } = notes({ "a.md": "# T\n- tabs" });
  await sync();
  for (const name of ["b.md", "c.md"]) write(name, "---\nsession: s\n---\n# T\n- tabs");
  expect([await sync(), await texts()]).toMatchObject([{ imported: 0, retired: 0 }, ["T: tabs"]]);
});
