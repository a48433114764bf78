import { createReadStream, readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { FleetmemError, messageOf, systemCodeOf } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import type { ImportFormat } from "./entry.js";
import { EXTENSIONS, syntaxOf } from "./read.js";
import { holdsTurns, isTranscriptFormat } from "./transcript-formats.js";

/** A path of a file or folder on the caller's own machine, or the bytes of one file. */
export type Source = string | AsyncIterable<Uint8Array | string>;

export interface SourceFile {
  name: string | undefined;
  /** The next three are unknown for a pipe. */
  path: string | undefined;
  size: number | undefined;
  modifiedAt: number | undefined;
  /** All of it, if it is small. */
  whole(): Buffer | undefined;
  bytes(): AsyncIterable<Uint8Array>;
}

export interface SourceFiles {
  /** The real path of the file or folder. */
  root: string | undefined;
  isFolder: boolean;
  files: SourceFile[];
  /** How many files of a folder are of another kind. */
  others: number;
}

/** A thousand small files are read several times sooner without the thread pool, so this does not use it. */
export function filesOf(source: Source, format: ImportFormat | undefined): SourceFiles {
  if (typeof source !== "string") {
    const file = { ...fileAt("", "", undefined), name: undefined, bytes: () => asBytes(source) };
    return { root: undefined, isFolder: false, others: 0, files: [file] };
  }
  try {
    const info = statSync(source);
    const root = info.isFile() || info.isDirectory() ? realpathSync(source) : undefined;
    if (!root || info.isFile())
      return { root, isFolder: false, others: 0, files: [fileAt(root ?? source, basename(source), info)] };
    const names = namesUnder(root, "");
    const extensions = EXTENSIONS[syntaxOf(format ?? "markdown")];
    const files = names.flatMap((name) => {
      if (!extensions.includes(extname(name).toLowerCase()) || (isTranscriptFormat(format) && !holdsTurns(name)))
        return [];
      const path = join(root, name);
      const found = statOrNothing(path);
      // A dangling link is reported when it is read, and costs no other file.
      return found
        ? found.isFile()
          ? fileAt(path, name, found)
          : []
        : { ...fileAt(path, name, found), path, size: 0 };
    });
    return { root, isFolder: true, files, others: names.length - files.length };
  } catch (error) {
    throw unreadable(source, error);
  }
}

/** Also of a path that no longer exists. */
export function realPathOf(typed: string): string {
  const path = resolve(typed);
  return statOrNothing(path) || path === dirname(path)
    ? realpathSync(path)
    : join(realPathOf(dirname(path)), basename(path));
}

function statOrNothing(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** In an order that is the same on every machine. Hidden folders and links to folders are not entered. */
function namesUnder(root: string, folder: string): string[] {
  const entries = readdirSync(join(root, folder), { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry) => {
    if (entry.name.startsWith(".") || entry.name === "node_modules") return [];
    const name = folder === "" ? entry.name : `${folder}/${entry.name}`;
    return entry.isDirectory() ? namesUnder(root, name) : name;
  });
}

function fileAt(path: string, name: string, info: Stats | undefined): SourceFile {
  const known = info?.isFile() ? info : undefined;
  const whole = (): Buffer | undefined => {
    try {
      return known && known.size <= LIMITS.importWholeBytes ? readFileSync(path) : undefined;
    } catch {
      // Reading it as a stream says why.
      return undefined;
    }
  };
  async function* bytes(): AsyncGenerator<Uint8Array> {
    try {
      yield* createReadStream(path);
    } catch (error) {
      throw unreadable(path, error);
    }
  }
  return { name, path: known && path, size: known?.size, modifiedAt: known?.mtimeMs, whole, bytes };
}

async function* asBytes(chunks: AsyncIterable<Uint8Array | string>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) yield typeof chunk === "string" ? Buffer.from(chunk) : chunk;
}

function unreadable(path: string, error: unknown): FleetmemError {
  return systemCodeOf(error) === "ENOENT"
    ? new FleetmemError("not_found", `There is no file or folder at ${path}.`, "Check the path.")
    : new FleetmemError(
        "invalid_input",
        `Cannot read ${path}: ${messageOf(error)}.`,
        "Check its path and permissions.",
      );
}
