import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { FleetmemError, systemCodeOf } from "../errors.js";
import { asStorageError } from "./failures.js";
import { flushFolder } from "./folders.js";

/** By custom "-" is a standard stream. Where only a path will do, it must not become a file of that name. */
export function refuseDash(typed: unknown, what: string): void {
  if (typed !== "-") return;
  throw new FleetmemError(
    "invalid_input",
    `${what} takes a path, and cannot use "-" for standard input or output.`,
    'Give a path. For one that is really named "-", write ./-.',
  );
}

/** Backups and evidence never replace a file: the older one may be the only good one. */
export function requireNewFile(typed: string): string {
  refuseDash(typed, "This operation");
  const file = resolve(typed);
  if (!existsSync(file)) return file;
  throw new FleetmemError("invalid_input", `${file} exists already.`, "Name a new file, or remove that one first.");
}

/** For a file that the user named, where the usual hint about the home would mislead. */
export function asOutputError(error: unknown, file: string): unknown {
  if (!/^(ENOENT|ENOTDIR|EEXIST|EACCES|EPERM|EROFS|ENAMETOOLONG)$/.test(systemCodeOf(error)))
    return asStorageError(error, file);
  return new FleetmemError(
    "invalid_input",
    `Cannot write ${file}: its folder is missing, or this user may not write there (${systemCodeOf(error)}).`,
    "Name a file in a folder that can be written to.",
  );
}

const OWNER_ONLY = { mode: 0o600, flush: true };
const draftOf = (file: string): string => `${file}.${process.pid}.partial`;

/** The file appears whole or not at all, and only its owner can read it. */
export function writeWhole(file: string, text: string): void {
  try {
    writeFileSync(draftOf(file), text, OWNER_ONLY);
    renameSync(draftOf(file), file);
    flushFolder(dirname(file));
  } finally {
    if (existsSync(draftOf(file))) rmSync(draftOf(file));
  }
}

/** The same, for a file that a user named and that may be large. */
export async function writeOutput(file: string, text: string | AsyncIterable<string>): Promise<void> {
  try {
    await writeFile(draftOf(file), text, OWNER_ONLY);
    renameSync(draftOf(file), file);
    flushFolder(dirname(file));
  } catch (error) {
    if (existsSync(draftOf(file))) rmSync(draftOf(file));
    throw asOutputError(error, file);
  }
}
