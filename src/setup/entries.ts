import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { MOMENTS, type Moment } from "../hooks/formats.js";
import type { Client, Hooks } from "./clients.js";
import type { SettingsFile } from "./settings-file.js";
import { shellLine } from "./shell.js";
import type { Path } from "./syntax.js";

/** The whole command lines that a client is to run. A hook that is switched off has none. */
export type Commands = { server: string[] } & Partial<Record<Moment, string[] | undefined>>;

/** One thing that setup keeps in a client's settings. */
export interface Entry {
  /** The table or list that holds it. */
  container: Path;
  /** False if the commands call for no such entry. */
  put(file: SettingsFile, commands: Commands): boolean;
  /** Whether it was there. */
  take(file: SettingsFile): boolean;
}

const SERVER_NAME = "fleetmem";
const PLUGIN = "opencode-plugin.js";

export function registeredCommand(table: Path, file: SettingsFile): string[] | undefined {
  const [command, args = []] = ["command", "args"].map((key) => file.get([...table, SERVER_NAME, key]));
  return command === undefined ? undefined : [command, args].flat().map(String);
}

export function serverEntry(client: Client, table: Path): Entry {
  const path = [...table, SERVER_NAME];
  return {
    container: table,
    put(file, { server: [command = "", ...args] }) {
      const entry = client.entry(command, args);
      if (!registeredCommand(table, file)) file.set(path, { ...entry, ...client.passesKey });
      // What the user added to an earlier entry, such as `env` or approved tools, stays.
      for (const [key, value] of Object.entries(entry)) file.set([...path, key], value);
      for (const [key, value] of Object.entries(client.passesKey ?? {})) {
        const own = file.get([...path, key]) as never;
        file.set(
          [...path, key],
          Array.isArray(value) ? [...new Set([own ?? [], value].flat())] : { ...(value as object), ...(own as object) },
        );
      }
      return true;
    },
    take(file) {
      if (file.get(path) === undefined) return false;
      file.remove(path);
      return true;
    },
  };
}

/** The fields that the user added to a server's entry. */
export function additionsTo(client: Client, table: Path, file: SettingsFile): [Path, unknown][] {
  const own = Object.keys(client.entry("", []));
  return Object.entries(file.get([...table, SERVER_NAME]) ?? {})
    .filter(([key]) => !own.includes(key))
    .map(([key, value]) => [[SERVER_NAME, key], value]);
}

function itemsOf(file: SettingsFile, list: Path): Path[] {
  const items = file.get(list);
  return Array.isArray(items) ? items.map((_, index) => [...list, index]) : [];
}

function hookEntry(client: Client, hooks: Hooks, moment: Moment, event: string): Entry {
  const isFlat = hooks.shape === "flat";
  const container = ["hooks", event];
  // Hooks have no names. Ours is known by its command, wherever fleetmem was installed at the time.
  const ours = new RegExp(`(fleetmem|cli\\.cjs)['"]? (brief --hook|hook \\w+ --client) ${client.name}( |$)`);
  const find = (file: SettingsFile): Path | undefined =>
    itemsOf(file, container)
      .flatMap((item) => (isFlat ? [item] : itemsOf(file, [...item, "hooks"])))
      .find((hook) => ours.test(String(file.get([...hook, "command"]))));
  return {
    container,
    put(file, { [moment]: argv }) {
      if (!argv) return false;
      const command = shellLine(argv, hooks.usesPowerShell === true);
      const found = find(file);
      const hook = { ...hooks.fields, command };
      if (client.name === "cursor" && file.get(["version"]) === undefined) file.set(["version"], 1);
      if (found) file.set([...found, "command"], command);
      else file.set([...container, itemsOf(file, container).length], isFlat ? hook : { hooks: [hook] });
      return true;
    },
    take(file) {
      const wasThere = find(file) !== undefined;
      for (let hook = find(file); hook; hook = find(file)) {
        const isAlone = !isFlat && itemsOf(file, hook.slice(0, -1)).length === 1;
        file.remove(isAlone ? hook.slice(0, -2) : hook);
      }
      return wasThere;
    },
  };
}

function pluginEntry(): Entry {
  const container = ["plugin"];
  const find = (file: SettingsFile): Path | undefined =>
    itemsOf(file, container).find(
      (item) =>
        String(file.get([...item, 0])).endsWith(`/${PLUGIN}`) &&
        String(file.get([...item, 1, "command"])).includes("--client,opencode"),
    );
  return {
    container,
    put(file, { start: command = [] }) {
      const url = pathToFileURL(join(dirname(command[1] ?? ""), PLUGIN)).href;
      file.set(find(file) ?? [...container, itemsOf(file, container).length], [url, { command }]);
      return true;
    },
    take(file) {
      const found = find(file);
      if (found) file.remove(found);
      return found !== undefined;
    },
  };
}

/** The start hook's comes first. */
export function hookEntries(client: Client): Entry[] {
  const { hooks } = client;
  if (!hooks || hooks.shape === "plugin") return hooks ? [pluginEntry()] : [];
  return MOMENTS.flatMap((moment) => hooks.events[moment].map((event) => hookEntry(client, hooks, moment, event)));
}
