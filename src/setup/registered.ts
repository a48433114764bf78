import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { messageOf } from "../errors.js";
import { foldName } from "../names.js";
import { locateHome } from "../store/home.js";
import { asUsedIn, CLIENTS, type Client, formerServerFileOf, serverPlaceOf } from "./clients.js";
import { registeredCommand } from "./entries.js";
import { type Registration, Registrations } from "./registrations.js";
import { SettingsFile } from "./settings-file.js";
import { shellLine } from "./shell.js";
import type { Path } from "./syntax.js";

export interface Registered {
  client: string;
  file: string;
  /** Null if the file parses, and the command's program and script still exist. */
  problem: string | null;
  /** The arguments of `fleetmem` that set it up again as it is. */
  setup: string[];
}

const SETUP_FLAGS = ["--agent", "--workspace", "--home", "--also", "--personal", "--user"];

function setupOf(client: Client, project: string | null, command: readonly string[], known?: Registration): string[] {
  const flags = command.filter(
    (word, index) => SETUP_FLAGS.includes(word) || SETUP_FLAGS.includes(command[index - 1] ?? ""),
  );
  const switches = known?.args?.filter((word) => word.startsWith("--no-")) ?? [];
  const where = project ? ["--dir", project] : client.hooks ? ["--global"] : [];
  return [
    "setup",
    client.name,
    ...(flags.length > 0 ? flags : ["--agent", "AGENT", "--workspace", "WORKSPACE"]),
    ...switches,
    ...where,
  ];
}

function inspect(
  client: Client,
  project: string | null,
  place: { file: string; table: Path },
  known?: Registration,
): Registered[] {
  const { file, table } = place;
  const found = (problem: string | null, command: readonly string[] = []): Registered[] => [
    { client: client.name, file, problem, setup: setupOf(client, project, command, known) },
  ];
  try {
    const command = registeredCommand(table, new SettingsFile(file));
    const gone = command?.slice(0, 2).find((word) => isAbsolute(word) && !existsSync(word));
    return command ? found(gone ? `${gone} no longer exists.` : null, command) : [];
  } catch (error) {
    return known ? found(messageOf(error)) : [];
  }
}

/** The clients that start fleetmem: in the user's settings, in this folder, and in each project set up for this home. */
export function registeredClients(home: string | undefined): Registered[] {
  const registrations = new Registrations(locateHome(home).dir);
  return CLIENTS.flatMap((client) => {
    const known = registrations.all().filter((one) => one.client === client.name);
    const seen = new Set<string>();
    return [...known.map(({ project }) => project), null, process.cwd()].flatMap((project) => {
      const used = asUsedIn(client, project);
      const former = formerServerFileOf(used, project);
      const places = [serverPlaceOf(used, project), former ? { file: former, table: [client.servers] } : []].flat();
      return places
        .filter((place) => !seen.has(JSON.stringify(place)) && seen.add(JSON.stringify(place)))
        .flatMap((place) => inspect(client, project, place, registrations.find(client.name, project)));
    });
  });
}

export const setupLine = (setup: readonly string[]): string => shellLine(["fleetmem", ...setup]);

/** For each client that names the workspace `from`: the command that makes it name `into`. */
export function setupsNaming(home: string | undefined, from: string, into: string): string[] {
  return registeredClients(home).flatMap(({ setup }) => {
    const isOld = (word: string, index: number): boolean =>
      foldName(word) === foldName(from) && /^--(workspace|also|personal)$/.test(setup[index - 1] ?? "");
    return setup.some(isOld) ? setupLine(setup.map((word, index) => (isOld(word, index) ? into : word))) : [];
  });
}
