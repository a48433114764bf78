import { lstatSync, mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, type Stats, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathFault } from "../../features/documents/path.js";
import { sha256Hex } from "../../log/bytes.js";

/** What Windows takes for a device, a stream or another spelling of a name. */
const NOT_ON_WINDOWS = /[<>:"|?*]|[. ](\/|$)|(^|\/)(con|prn|aux|nul|com\d|lpt\d)(\.|\/|$)/i;

/** The files under one folder. No link inside it is ever followed, for reading or for writing. */
export class MirrorFolder {
  constructor(private readonly root: string) {
    mkdirSync(root, { recursive: true });
  }

  /** Why a file at this path would not be a plain file inside the folder. Undefined if it would. */
  obstacle(path: string): string | undefined {
    const fault = pathFault(path);
    if (fault) return `Its path ${fault}.`;
    if (process.platform === "win32" && NOT_ON_WINDOWS.test(path)) return "Windows does not allow its name.";
    const parts = path.split("/");
    for (let depth = 1; depth <= parts.length; depth++) {
      const name = parts.slice(0, depth).join("/");
      const found = this.stat(name);
      if (!found) return undefined;
      if (found.isSymbolicLink()) return `${name} is a symbolic link.`;
      if (depth < parts.length && !found.isDirectory()) return `${name} is not a folder.`;
      if (depth === parts.length && !found.isFile()) return `${name} is not a plain file.`;
    }
    return undefined;
  }

  /** Undefined unless it is a plain file. */
  read(path: string): Buffer | undefined {
    return this.stat(path)?.isFile() ? readFileSync(join(this.root, path)) : undefined;
  }

  hash(path: string): string | undefined {
    const bytes = this.read(path);
    return bytes && sha256Hex(bytes);
  }

  /** A reader sees the old file or the new one. A rename replaces a link, where a write would go through it. */
  write(path: string, text: string): void {
    const file = join(this.root, path);
    const partial = join(dirname(file), `.fleetmem-${process.pid}.partial`);
    mkdirSync(dirname(file), { recursive: true });
    rmSync(partial, { force: true });
    try {
      writeFileSync(partial, text, { flag: "wx", mode: 0o444 });
      // Windows does not rename over a read-only file.
      if (process.platform === "win32") rmSync(file, { force: true });
      renameSync(partial, file);
    } finally {
      rmSync(partial, { force: true });
    }
  }

  /** Takes with it the folders that it leaves empty. */
  remove(path: string): void {
    rmSync(join(this.root, path), { force: true });
    try {
      for (let folder = dirname(path); folder !== "."; folder = dirname(folder)) rmdirSync(join(this.root, folder));
    } catch {
      // It holds other files.
    }
  }

  private stat(path: string): Stats | undefined {
    return lstatSync(join(this.root, path), { throwIfNoEntry: false });
  }
}
