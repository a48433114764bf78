import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { FleetmemError, systemCodeOf } from "../../../errors.js";
import { flushFolder } from "../../../store/folders.js";
import type { FileStore, Listing, StoredFile } from "./file-store.js";

/** Several copiers pass over names that start like this. */
const draftOf = (name: string): string => `.~${name}.draft`;

function roleOf(name: string): StoredFile["role"] {
  return name.endsWith(".draft") ? "draft" : /\.(icloud|cloudf?)$/.test(name) ? "placeholder" : undefined;
}

const unlessGone = (error: unknown): undefined => {
  if (systemCodeOf(error) !== "ENOENT") throw error;
};

/** A folder that something else copies around. */
export class FolderStore implements FileStore {
  constructor(
    private readonly dir: string,
    private readonly signal?: AbortSignal,
  ) {}

  async prepare(): Promise<void> {
    try {
      await mkdir(this.dir);
      flushFolder(dirname(this.dir));
    } catch (error) {
      const code = systemCodeOf(error);
      if (code === "EEXIST" && (await stat(this.dir).catch(() => undefined))?.isDirectory()) return;
      if (!["EEXIST", "ENOENT", "ENOTDIR"].includes(code)) throw this.failure(error, "write to");
      const cause = code === "EEXIST" ? `${this.dir} is not a folder` : `There is no folder ${dirname(this.dir)}`;
      throw new FleetmemError("invalid_input", `${cause}.`, "Name a folder inside one that is synced or mounted.");
    }
  }

  async list(isWanted: (name: string) => boolean): Promise<Listing> {
    const describe = async (name: string): Promise<StoredFile | []> => {
      const found = await stat(join(this.dir, name)).catch(unlessGone);
      if (!found?.isFile()) return [];
      return { name, size: found.size, version: `${found.size}/${found.mtimeMs}`, role: roleOf(name) };
    };
    try {
      const files = await Promise.all((await readdir(this.dir)).filter(isWanted).map(describe));
      return { files: files.flat(), device: String((await stat(this.dir)).dev) };
    } catch (error) {
      throw this.failure(error, "read");
    }
  }

  async read(name: string): Promise<Buffer | undefined> {
    try {
      return await readFile(join(this.dir, name), { signal: this.signal }).catch(unlessGone);
    } catch (error) {
      this.signal?.throwIfAborted();
      const message = `Cannot read ${join(this.dir, name)} (${systemCodeOf(error)}).`;
      throw new FleetmemError("storage_failed", message, "Have it downloaded, and readable.", { reason: "file" });
    }
  }

  async write(name: string, bytes: Buffer): Promise<void> {
    const draft = join(this.dir, draftOf(name));
    try {
      await writeFile(draft, bytes, { flush: true, signal: this.signal });
      await rename(draft, join(this.dir, name));
      flushFolder(this.dir);
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      throw this.failure(error, "write to");
    }
  }

  async remove(name: string): Promise<void> {
    await rm(join(this.dir, name), { force: true }).catch((error) => {
      throw this.failure(error, "delete from");
    });
  }

  private failure(error: unknown, verb: string): FleetmemError {
    const code = systemCodeOf(error);
    const start = `Cannot ${verb} the vault's folder ${this.dir}`;
    if (/^(ENOSPC|EDQUOT|EFBIG)$/.test(code))
      return new FleetmemError("storage_failed", `${start}: its disk is full.`, `Free some space there.`, {
        reason: "full",
      });
    if (/^(EROFS|EACCES|EPERM)$/.test(code)) {
      const cause = code === "EROFS" ? "it is read-only" : "permission is denied";
      const hint = `Let this user read and write there.`;
      return new FleetmemError("storage_failed", `${start}: ${cause}.`, hint, { reason: "permission" });
    }
    const cause = /^(ENOENT|ENOTDIR)$/.test(code) ? "it is missing, or not mounted" : `it does not answer (${code})`;
    const hint = `Mount it, or if it has moved, run \`fleetmem vault join\` with its new location.`;
    return new FleetmemError("peer_unreachable", `${start}: ${cause}.`, hint);
  }
}
