import { closest, distance } from "fastest-levenshtein";
import { FleetmemError } from "../errors.js";
import { masked } from "../records/secrets/mask.js";
import { commandsUnder } from "./command-line.js";
import { indent, lines, table } from "./output/layout.js";
import { style } from "./output/terminal.js";
import { parserOf } from "./parsing/parse.js";
import { COMMANDS, SECTIONS } from "./table.js";

async function listed(names: readonly string[]): Promise<string> {
  const width = Math.max(...[...COMMANDS.keys()].map((name) => name.length));
  const rows = names.map(async (name) => [name.padEnd(width), (await COMMANDS.get(name)?.())?.summary ?? ""]);
  return indent(table(await Promise.all(rows)));
}

async function overview(): Promise<string> {
  const sections = Object.entries(SECTIONS).map(async ([heading, commands]) =>
    lines(style.bold(heading), await listed(Object.keys(commands)), ""),
  );
  return lines(
    "fleetmem: shared memory for fleets of AI agents",
    "",
    "Usage: fleetmem <command> [options]",
    "",
    await Promise.all(sections),
    style.bold("Try it"),
    "  export FLEETMEM_AGENT=builder FLEETMEM_WORKSPACE=ops FLEETMEM_SESSION=run-1",
    '  fleetmem remember "Staging deploys need the VPN." --subject staging',
    '  fleetmem recall "why did the deploy time out?"',
    "",
    "`fleetmem <command> --help` shows a command's options. --json prints one JSON value, for scripts.",
  );
}

/** The help of a command, of the commands under a word, or of the whole program for "". */
export async function helpOf(name: string): Promise<string> {
  if (name === "") return overview();
  const command = await COMMANDS.get(name)?.();
  const under = commandsUnder(name);
  return lines(
    command
      ? [
          parserOf(name, command).helpInformation(),
          "Examples:",
          ...command.examples.map((example) => indent(`fleetmem ${example}`)),
        ]
      : `Usage: fleetmem ${name} <command> [options]`,
    under.length > 0 && ["", "Commands:", await listed(under)].join("\n"),
  );
}

/** For words that stop short of a command. `next` is the word that follows them. */
export function noSuchCommand(words: string, next: string | undefined): FleetmemError {
  const under = commandsUnder(words);
  const see = words === "" ? "`fleetmem --help` lists the commands." : `The commands are: ${under.join(", ")}.`;
  if (next === undefined) {
    return new FleetmemError("invalid_input", `${`fleetmem ${words}`.trim()} needs a command.`, see);
  }
  const typed = `${words} ${masked(next).slice(0, 40)}`.trim();
  const near = closest(typed, [...under, ...(words === "" ? under.map((name) => name.split(" ")[0] ?? name) : [])]);
  const suggestion = distance(typed, near) <= 2 ? `Did you mean \`fleetmem ${near}\`? ` : "";
  return new FleetmemError("invalid_input", `There is no command "${typed}".`, suggestion + see);
}
