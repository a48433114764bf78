import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { tempDir } from "../../../../test/support/nodes.js";
import { LIMITS } from "../../../limits.js";
import { readStateFolder, readWriteBack } from "./state-files.js";

function folderOf(files: Record<string, string | Buffer>) {
  const dir = tempDir();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return dir;
}

it("reads a folder as Windows saves it, and skips with a reason what cannot be a document", async () => {
  const dir = folderOf({
    "a/inbox.MD": "\ufeff---\r\nOwner: Router\r\nopen: yes\r\n---\r\n# Inbox\r\n",
    "b.md": Buffer.from("\ufeffcafé", "utf16le"),
    "binary.md": Buffer.from([1, 0, 2]),
    "huge.md": "x".repeat(LIMITS.documentTextBytes + 1),
    "latin.md": Buffer.from("café", "latin1"),
    "secret.md": `ghp_${"aB3dE6gH9".repeat(4)}`,
    "image.png": "not Markdown",
    ".git/notes.md": "hidden",
  });
  const { documents, skipped } = await readStateFolder(dir, false);
  expect(documents).toEqual([
    { path: "a/inbox.MD", text: "---\nOwner: Router\nopen: yes\n---\n# Inbox\n", owner: "router", open: true },
    { path: "b.md", text: "café" },
  ]);
  expect(skipped.map(({ path }) => path)).toEqual(["binary.md", "huge.md", "latin.md", "secret.md"]);
});

it("refuses a folder with nothing usable", async () => {
  await expect(readStateFolder(folderOf({ "a.png": "x" }), false)).rejects.toMatchObject({ code: "invalid_input" });
});

it("reads a write-back with a byte-order mark, and refuses what is not one", async () => {
  const dir = folderOf({ good: '\ufeff{"memories": []}\r\n', torn: '{"memories": [', list: "[]" });
  expect(await readWriteBack(join(dir, "good"))).toEqual({ memories: [] });
  for (const name of ["torn", "list", "."]) {
    await expect(readWriteBack(join(dir, name))).rejects.toMatchObject({ code: "invalid_input" });
  }
  await expect(readWriteBack(join(dir, "absent"))).rejects.toMatchObject({ code: "not_found" });
});
