import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempDir } from "../../test/support/nodes.js";
import { SettingsFile } from "./settings-file.js";

const PATH = ["servers", "fleetmem"];
const ENTRY = { command: "C:\\node.exe", args: ["a b"] };

function fileOf(name, content) {
  const path = join(tempDir(), name);
  writeFileSync(path, content);
  return path;
}

function edit(path, change) {
  const file = new SettingsFile(path);
  change(file);
  file.save();
  return readFileSync(path, "utf8");
}

test.each([
  ["a.json", "{}"],
  ["a.json", '{"servers":{"x":{"command":"y"}},"n":12345678901234567890}'],
  ["a.json", '\uFEFF{\r\n    "servers": {}\r\n}\r\n'],
  ["a.json", '{\n  "servers": {\n    "x": 1, // one\n    /* two, */\n  },\n}\n'],
  ["a.json", '{\n  "servers": {\n    // none yet\n  }\n}\n'],
  ["a.toml", 'model = "x"'],
  ["a.toml", '\uFEFF# mine\r\n[servers.x]\r\nargs = [\r\n  ["a"],\r\n]\r\n\r\n'],
  ["a.toml", 'big = 9007199254740993\nnote = """\n[servers.fleetmem]\ncommand = "no"\n"""\n'],
])("an entry added to %s %j and taken out leaves the same bytes", (name, text) => {
  const path = fileOf(name, text);
  const depth = new SettingsFile(path).depthOf(["servers"]);
  edit(path, (file) => file.set(PATH, ENTRY));
  edit(path, (file) => file.set([...PATH, "args"], ["c"]));
  expect(new SettingsFile(path).get(PATH)).toEqual({ ...ENTRY, args: ["c"] });
  const restored = edit(path, (file) => {
    file.remove(PATH);
    file.prune(["servers"], depth);
  });
  expect(restored).toBe(text);
});

test.each([
  ["a.json", '{"servers": {\n// a\n"fleetmem": 1, "x": 2 // b\n}}', '{"servers": {\n// a\n "x": 2 // b\n}}'],
  [
    "a.toml",
    '[servers."fleetmem"]\na = 1\n[servers.fleetmem.env]\nB = "2"\n# about x\n[servers.x]\n',
    "# about x\n[servers.x]\n",
  ],
])("removing from the middle of %s keeps the comments around it", (name, text, left) => {
  expect(edit(fileOf(name, text), (file) => file.remove(PATH))).toBe(left);
});

test.each([
  ["a.json", "[]", /top level is not an object/],
  ["a.json", '{"servers": []}', /"servers" is not an object/],
  ["a.json", '{"servers": {}, "servers": {}}', /"servers" twice/],
  ["a.json", Buffer.from("\uFEFF{}", "utf16le"), /utf-8/],
  ["a.toml", "a = 1\nb = ", /on line 2/],
  ["a.toml", "servers = { x = 1 }", /cannot edit/],
])("%s holding %j is refused", (name, content, cause) => {
  expect(() => edit(fileOf(name, content), (file) => file.set(PATH, ENTRY))).toThrow(cause);
});
