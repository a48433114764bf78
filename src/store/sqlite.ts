import { createRequire } from "node:module";
import { dirname } from "node:path";
import Sqlite, { type Database, type Options } from "better-sqlite3";
import { FleetmemError, messageOf, systemCodeOf } from "../errors.js";
import { shellWord } from "../text.js";

// The installed driver's addon fits one major version of Node, and is missing where npm blocks install scripts. The
// next major version of the driver has neither trouble, but crashes on Node 20. The package holds a copy of it.
const INSTALLED = "better-sqlite3";
const PORTABLE = "#portable-sqlite";
const PORTABLE_NODE_API = 10;

let driver = { name: INSTALLED, Sqlite };

const resolve = (name: string): string => createRequire(import.meta.url).resolve(name);

function isAddonFailure(error: unknown): boolean {
  return (
    /^(ERR_DLOPEN_FAILED|MODULE_NOT_FOUND)$/.test(systemCodeOf(error)) || /the bindings file/.test(messageOf(error))
  );
}

function portableDriver(): typeof Sqlite {
  if (Number(process.versions.napi) >= PORTABLE_NODE_API) return createRequire(import.meta.url)(PORTABLE);
  const folder = dirname(resolve(`${INSTALLED}/package.json`));
  throw new FleetmemError(
    "storage_failed",
    `SQLite's addon is missing, or was built for another version of Node than ${process.version}. Your memories are safe.`,
    `Run \`npm run install --prefix ${shellWord(folder)}\`, or use Node 22.14 or later, which needs no addon to be built.`,
    { reason: "addon" },
  );
}

export function openSqlite(file: string, options?: Options): Database {
  try {
    return new driver.Sqlite(file, options);
  } catch (error) {
    if (driver.name === PORTABLE || !isAddonFailure(error)) throw error;
    driver = { name: PORTABLE, Sqlite: portableDriver() };
    return new driver.Sqlite(file, options);
  }
}

/** The driver in use, for another thread. Two copies of SQLite in one process would not see each other's locks. */
export function driverFile(): string {
  return resolve(driver.name);
}
