import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { FleetmemError } from "../errors.js";
import { asStorageError } from "./failures.js";

export interface Home {
  dir: string;
  databaseFile: string;
  keyFile: string;
}

/** An absolute path, from one that no shell may have seen. */
export function expandPath(typed: string): string {
  return resolve(typed.replace(/^~(?=$|[\\/])/, () => homedir()));
}

/** MCP clients pass paths without a shell, so "~" arrives unexpanded and an unset value arrives empty. */
export function locateHome(given: string | undefined): Home {
  const typed = given?.trim() || "~/.fleetmem";
  if (/\$\{[^}]*\}/.test(typed)) {
    throw new FleetmemError(
      "invalid_input",
      `The home "${typed}" has a variable that nothing expanded.`,
      "Give --home a full path, or one that starts with ~/.",
    );
  }
  const dir = expandPath(typed);
  return { dir, databaseFile: join(dir, "fleetmem.db"), keyFile: join(dir, "node.key") };
}

export function createHome(home: Home): void {
  try {
    mkdirSync(home.dir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw asStorageError(error, home.dir);
  }
}
