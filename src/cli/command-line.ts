import { flagOf } from "./parsing/declaration.js";
import { SHARED } from "./parsing/options.js";
import { COMMANDS } from "./table.js";

const TAKES_VALUE = new Set(
  Object.keys(SHARED)
    .filter((usage) => usage.includes("<"))
    .map(flagOf),
);

interface CommandLine {
  /** The words that name a command, or as many of them as were typed. */
  name: string;
  /** The word after them, if they could have gone on. */
  next: string | undefined;
  rest: string[];
}

/** The commands that start with these words, such as `link add` and `link list` for "link". */
export function commandsUnder(words: string): string[] {
  return [...COMMANDS.keys()].filter((name) => words === "" || name.startsWith(`${words} `));
}

/** Takes the words that name a command out of a command line. Shared options may stand before and between them. */
export function findCommand(argv: readonly string[]): CommandLine {
  const rest = [...argv];
  let name = "";
  for (let index = 0; index < rest.length && rest[index] !== "--" && commandsUnder(name).length > 0; ) {
    const word = rest[index] ?? "";
    const longer = name === "" ? word : `${name} ${word}`;
    if (word.startsWith("-")) index += TAKES_VALUE.has(word) ? 2 : 1;
    else if (word !== "" && (COMMANDS.has(longer) || commandsUnder(longer).length > 0)) {
      name = longer;
      rest.splice(index, 1);
    } else return { name, next: word, rest };
  }
  return { name, next: undefined, rest };
}

/** Whether a flag stands before any `--`. This works on a command line that does not parse. */
export function hasFlag(argv: readonly string[], ...flags: string[]): boolean {
  const end = argv.indexOf("--");
  return argv.slice(0, end < 0 ? undefined : end).some((word) => flags.includes(word));
}
