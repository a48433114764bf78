import type { Command } from "./command.js";

export type Loader = () => Promise<Command>;

/** Every command, under its heading in the help. A command's code loads only when it runs. */
export const SECTIONS: Record<string, Record<string, Loader>> = {
  Memories: {
    remember: async () => (await import("./commands/remember.js")).remember,
  },
  "Shared state and decisions": {},
  "Guard and preflight": {},
  "Agents and applications": {},
  Fleet: {
    serve: async () => (await import("./commands/serve.js")).serve,
  },
  "Upkeep and recovery": {},
};

export const COMMANDS: ReadonlyMap<string, Loader> = new Map(Object.values(SECTIONS).flatMap(Object.entries));

/** The commands that start with these words, such as `link add` and `link list` for "link". */
export function commandsUnder(words: string): string[] {
  return [...COMMANDS.keys()].filter((name) => words === "" || name.startsWith(`${words} `));
}
