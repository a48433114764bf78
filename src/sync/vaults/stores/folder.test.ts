import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileStoreContract } from "../../../../test/support/file-store-contract.js";
import { failure, tempDir } from "../../../../test/support/nodes.js";
import { FolderStore } from "./folder.js";

fileStoreContract(async () => {
  const dir = join(tempDir(), "vault");
  return { store: new FolderStore(dir), twin: new FolderStore(dir), neighbour: new FolderStore(join(dir, "inner")) };
});

test("a missing folder is unreachable, and writing does not make it", async () => {
  const dir = join(tempDir(), "unmounted");
  const store = new FolderStore(dir);
  expect(await failure(store.list(() => true))).toMatchObject({ code: "peer_unreachable" });
  expect(await failure(store.write("a", Buffer.from("a")))).toMatchObject({ code: "peer_unreachable" });
  expect(await failure(new FolderStore(join(dir, "inner")).prepare())).toMatchObject({ code: "invalid_input" });
  expect(existsSync(dir)).toBe(false);
});

test("placeholders and drafts are told from files, and a file that cannot be read fails alone", async () => {
  const dir = tempDir();
  for (const name of [".a.fmv.icloud", ".~b.fmv.draft"]) writeFileSync(join(dir, name), "");
  mkdirSync(join(dir, "c.fmv"));
  const store = new FolderStore(dir);
  expect((await store.list(() => true)).files.map(({ role }) => role).sort()).toEqual(["draft", "placeholder"]);
  expect(await failure(store.read("c.fmv"))).toMatchObject({ reason: "file" });
});
