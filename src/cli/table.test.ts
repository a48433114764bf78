import { Readable } from "node:stream";
import { beforeEach, expect, test, vi } from "vitest";
import { findCommand } from "./command-line.js";
import { parse } from "./parsing/parse.js";
import { COMMANDS } from "./table.js";

beforeEach(() => {
  vi.spyOn(process, "stdin", "get").mockImplementation(() => Readable.from([Buffer.from("piped")]));
});

/** The words of an example, up to where the shell takes over. */
function wordsOf(example: string) {
  const words = example.match(/(?:"[^"]*"|'[^']*'|\$\([^)]*\)|[^\s"'])+/g) ?? [];
  const end = words.findIndex((word) => /^([<>|#]|&&|2>)/.test(word));
  return words.slice(0, end < 0 ? undefined : end).map((word) => word.replace(/^(["'])(.*)\1$/s, "$2"));
}

test.each([...COMMANDS.keys()])("%s has examples, and each parses", async (name) => {
  const { examples } = await COMMANDS.get(name)();
  expect(examples.map((example) => findCommand(wordsOf(example)).name)).toContain(name);
  for (const example of examples) {
    const line = findCommand(wordsOf(example));
    await parse(line.name, await COMMANDS.get(line.name)(), line.rest);
  }
});

test.each([
  ["--home link --json link --local add x", "link add", "--home link --json --local x"],
  ["remember list", "remember", "list"],
  ["link nothing", "link", "nothing"],
  ["-- list", "", "-- list"],
])("in `%s` the command is `%s`", (typed, name, rest) => {
  expect(findCommand(typed.split(" "))).toMatchObject({ name, rest: rest.split(" ") });
});

test("text that starts with a dash is text, and anything is after --", async () => {
  const recall = await COMMANDS.get("recall")();
  const { input, flags } = await parse("recall", recall, ["-rf", "--- a", "--tag", "-x", "--local", "--", "--json"]);
  expect({ input, flags }).toEqual({
    input: { query: ["-rf", "--- a", "--json"], tag: ["-x"] },
    flags: { local: true },
  });
});

test("text that has the form of an option is refused with the way to pass it", async () => {
  await expect(parse("recall", await COMMANDS.get("recall")(), ["--no-verify"])).rejects.toMatchObject({
    hint: expect.stringContaining("after `--`"),
  });
});
