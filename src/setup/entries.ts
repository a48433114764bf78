import type { Client } from "./clients.js";
import type { SettingsFile } from "./settings-file.js";
import type { Path } from "./syntax.js";

/** One thing that setup keeps in a client's settings. */
export interface Entry {
  /** The table or list that holds it. */
  container: Path;
  /** `argv` is the whole command line. */
  put(file: SettingsFile, argv: string[]): void;
  /** Whether it was there. */
  take(file: SettingsFile): boolean;
}

const SERVER_NAME = "fleetmem";

export function registeredCommand(client: Client, file: SettingsFile): string[] | undefined {
  const [command, args = []] = ["command", "args"].map((key) => file.get([client.servers, SERVER_NAME, key]));
  return command === undefined ? undefined : [command, args].flat().map(String);
}

export function serverEntry(client: Client): Entry {
  const path = [client.servers, SERVER_NAME];
  return {
    container: [client.servers],
    put(file, [command = "", ...args]) {
      const entry = client.entry(command, args);
      // What the user added to an earlier entry, such as `env` or approved tools, stays.
      if (!registeredCommand(client, file)) file.set(path, entry);
      else for (const [key, value] of Object.entries(entry)) file.set([...path, key], value);
    },
    take(file) {
      if (file.get(path) === undefined) return false;
      file.remove(path);
      return true;
    },
  };
}

function quoted(word: string): string {
  if (/^[\w@+=:,./-]+$/.test(word)) return word;
  return process.platform === "win32" ? `"${word.replaceAll('"', '\\"')}"` : `'${word.replaceAll("'", "'\\''")}'`;
}

export const shellLine = (argv: readonly string[]): string => argv.map(quoted).join(" ");

export function hookEntry(client: Client): Entry {
  const timeout = client.hook?.timeout;
  const isFlat = timeout === undefined;
  const container = ["hooks", isFlat ? "sessionStart" : "SessionStart"];
  // Hooks have no names. Ours is known by its command, wherever fleetmem was installed at the time.
  const ours = new RegExp(`(fleetmem|cli\\.cjs)['"]? brief --hook ${client.name}( |$)`);
  const itemsOf = (file: SettingsFile, list: Path): Path[] => {
    const items = file.get(list);
    return Array.isArray(items) ? items.map((_, index) => [...list, index]) : [];
  };
  const find = (file: SettingsFile): Path | undefined =>
    itemsOf(file, container)
      .flatMap((item) => (isFlat ? [item] : itemsOf(file, [...item, "hooks"])))
      .find((hook) => ours.test(String(file.get([...hook, "command"]))));
  return {
    container,
    put(file, argv) {
      const command = shellLine(argv);
      const found = find(file);
      if (found) return file.set([...found, "command"], command);
      if (isFlat && file.get(["version"]) === undefined) file.set(["version"], 1);
      const hook = isFlat ? { command } : { hooks: [{ type: "command", command, timeout }] };
      file.set([...container, itemsOf(file, container).length], hook);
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
