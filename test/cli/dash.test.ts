import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { findCommand } from "../../src/cli/command-line.js";
import { parse } from "../../src/cli/parsing/parse.js";
import { COMMANDS } from "../../src/cli/table.js";
import { as, failure, tempDir, testNode } from "../support/nodes.js";
import { testHome } from "../support/processes.js";

async function parsed(typed: string) {
  const { name, rest } = findCommand(typed.split(" "));
  return parse(name, await COMMANDS.get(name)(), rest);
}

test.each([
  "snapshot create -",
  "snapshot restore -",
  "key export -",
  "audit --bundle -",
  "verify --bundle=-",
  "verify --bundle a.jsonl --against -",
  "serve --recover -",
  "serve --tls-cert - --tls-key key.pem",
  "embeddings on --key-file -",
  "state mirror -",
  "state init --from -",
  "setup cursor --dir -",
  "status --home -",
])("`%s` is refused, with the way to name such a file", async (typed) => {
  await expect(parsed(typed)).rejects.toMatchObject({ code: "invalid_input", hint: expect.stringContaining("./-") });
});

test.each(["import -", "export -", "write-back -", "guard evaluate -"])("`%s` keeps its stream", async (typed) => {
  expect(Object.values((await parsed(typed)).input)).toEqual(["-"]);
});

test("the command makes no file named - unless it is given ./-", async () => {
  const [home, cwd] = [testHome(), tempDir()];
  expect(await home.run(["snapshot", "create", "-"], { cwd })).toMatchObject({ code: 2, stdout: "" });
  expect(readdirSync(cwd)).toEqual([]);
  expect((await home.run(["snapshot", "create", "./-"], { cwd })).code).toBe(0);
  expect(readdirSync(cwd)).toEqual(["-"]);
});

test("nor does the library", async () => {
  const [node, cwd] = [as(testNode()), tempDir()];
  const moved = vi.spyOn(process, "cwd").mockReturnValue(cwd);
  const calls = [node.snapshotCreate({ file: "-" }), node.keyExport({ file: "-" }), node.audit({ bundle: "-" })];
  const errors = await Promise.all(calls.map(failure)).finally(() => moved.mockRestore());
  expect(errors.map(({ code }) => code)).toEqual(["invalid_input", "invalid_input", "invalid_input"]);
  expect(readdirSync(cwd)).toEqual([]);
});
