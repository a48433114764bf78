import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import { FleetmemError, messageOf, systemCodeOf } from "../../../errors.js";
import type { ImportFormat } from "./entry.js";
import { EXTENSIONS, syntaxOf } from "./read.js";

/** A path of a file or folder on the caller's own machine, or the bytes of one file. */
export type Source = string | AsyncIterable<Uint8Array | string>;

export interface SourceFile {
  name: string | undefined;
  /** Unknown for a pipe. */
  size: number | undefined;
  bytes(): AsyncIterable<Uint8Array>;
}

export interface SourceFiles {
  isFolder: boolean;
  files: SourceFile[];
  /** How many files of a folder are of another kind. */
  others: number;
}

export async function filesOf(source: Source, format: ImportFormat | undefined): Promise<SourceFiles> {
  if (typeof source !== "string") {
    return { isFolder: false, others: 0, files: [{ name: undefined, size: undefined, bytes: () => asBytes(source) }] };
  }
  try {
    const info = await stat(source);
    if (!info.isDirectory()) {
      const file = fileAt(source, basename(source), info.isFile() ? info.size : undefined);
      return { isFolder: false, others: 0, files: [file] };
    }
    const names = await namesUnder(source, "");
    const extensions = EXTENSIONS[syntaxOf(format ?? "markdown")];
    const files: SourceFile[] = [];
    for (const name of names.filter((found) => extensions.includes(extname(found).toLowerCase()))) {
      // A dangling link is reported when it is read, and costs no other file.
      const found = await stat(join(source, name)).catch(() => undefined);
      if (!found || found.isFile()) files.push(fileAt(join(source, name), name, found?.size ?? 0));
    }
    return { isFolder: true, files, others: names.length - files.length };
  } catch (error) {
    throw unreadable(source, error);
  }
}

/** In an order that is the same on every machine. Hidden folders and links to folders are not entered. */
async function namesUnder(root: string, folder: string): Promise<string[]> {
  const entries = await readdir(join(root, folder), { withFileTypes: true });
  const names: string[][] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    const name = folder === "" ? entry.name : `${folder}/${entry.name}`;
    names.push(entry.isDirectory() ? await namesUnder(root, name) : [name]);
  }
  return names.flat();
}

function fileAt(path: string, name: string, size: number | undefined): SourceFile {
  async function* bytes(): AsyncGenerator<Uint8Array> {
    try {
      yield* createReadStream(path);
    } catch (error) {
      throw unreadable(path, error);
    }
  }
  return { name, size, bytes };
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
