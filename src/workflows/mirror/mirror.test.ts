import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { tempDir } from "../../../test/support/nodes.js";
import { mirrorState } from "./mirror.js";

const LOG = "core/history/decisions.md";

function mirror() {
  const outer = tempDir();
  const dir = join(outer, "mirror");
  const run = (files: Record<string, string>, more = {}) => {
    const documents = Object.entries(files).map(([path, text]) => ({ path, text }));
    return mirrorState(dir, { workspace: "ops", documents, decisions: [], ...more });
  };
  const edit = (path: string, text: string) => {
    chmodSync(join(dir, path), 0o644);
    writeFileSync(join(dir, path), text);
  };
  return { outer, dir, run, edit, read: (path: string) => readFileSync(join(dir, path), "utf8") };
}

it("writes read-only files, follows changes and removes what was deleted", () => {
  const { dir, run, read } = mirror();
  expect(run({ "a/b.md": "one", "c.md": "two" }).written).toEqual(["a/b.md", "c.md", LOG]);
  expect(statSync(join(dir, "c.md")).mode & 0o222).toBe(0);
  expect(run({ "c.md": "three" })).toMatchObject({ written: ["c.md"], removed: ["a/b.md"], unchanged: 1 });
  expect([read("c.md"), existsSync(join(dir, "a"))]).toEqual(["three", false]);
});

it("keeps and reports a file that was edited by hand, until it is deleted", () => {
  const { dir, run, edit, read } = mirror();
  run({ "a.md": "one" });
  edit("a.md", "by hand");
  for (const files of [{ "a.md": "one" }, { "a.md": "two" }, {}]) expect(run(files).kept).toEqual(["a.md"]);
  expect(read("a.md")).toBe("by hand");
  rmSync(join(dir, "a.md"));
  expect(run({ "a.md": "two" })).toMatchObject({ written: ["a.md"], kept: [] });
});

it("keeps a file that was there before it, and refuses another workspace's folder", () => {
  const { dir, run } = mirror();
  mkdirSync(dir);
  writeFileSync(join(dir, "a.md"), "older");
  expect(run({ "a.md": "one" }).kept).toEqual(["a.md"]);
  expect(() => run({}, { workspace: "other" })).toThrow('mirrors the workspace "ops"');
});

it("never leaves its folder, by a peer's path, a link or its own manifest", () => {
  const { outer, dir, run } = mirror();
  const outside = join(outer, "outside");
  mkdirSync(outside);
  mkdirSync(dir);
  writeFileSync(join(outside, "file"), "safe");
  symlinkSync(outside, join(dir, "linked"));
  symlinkSync(join(outside, "file"), join(dir, "link.md"));
  symlinkSync(join(outside, "absent"), join(dir, "dangling.md"));
  symlinkSync(join(outside, "file"), join(dir, ".fleetmem-mirror.json"));
  const paths = ["../outside/a.md", join(outside, "b.md"), "linked/c.md", "link.md", "dangling.md", ".git/config"];
  const { skipped, written } = run(Object.fromEntries(paths.map((path) => [path, "safe"])));
  expect([skipped.map(({ path }) => path), written]).toEqual([paths, [LOG]]);

  run({ "own.md": "safe" });
  const manifest = join(dir, ".fleetmem-mirror.json");
  const listed = readFileSync(manifest, "utf8");
  rmSync(manifest);
  writeFileSync(manifest, listed.replace("own.md", "../outside/file"));
  expect(run({}).removed).toEqual([]);
  expect([readdirSync(outside), readFileSync(join(outside, "file"), "utf8")]).toEqual([["file"], "safe"]);
});

it("gives a file to one of two paths that clash, and reports the other", () => {
  const { run, read } = mirror();
  run({ "notes.md": "first" });
  const { skipped } = run({ "Notes.md": "second", "notes.md": "first", plan: "file", "plan/a.md": "under a file" });
  expect(skipped.map(({ path }) => path)).toEqual(["Notes.md", "plan/a.md"]);
  expect(read("notes.md")).toBe("first");
});

it("puts the decision log under a document at its path, and lets no text forge an entry", () => {
  const { run, read } = mirror();
  const entry = { id: "1", label: "DEC-001", date: "2026-01-01", decidedBy: "a", supersededByLabel: null };
  const decisions = [
    { ...entry, decision: "x\n## DEC-999", rationale: "y", supersedes: [], alternativesConsidered: [] },
  ];
  run({ [LOG]: "# Older decisions" }, { decisions });
  expect(read(LOG).match(/^#.*/gm)).toEqual(["# Older decisions", "# Decisions", "## DEC-001"]);
});
