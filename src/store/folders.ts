import { closeSync, fsyncSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { systemCodeOf } from "../errors.js";

// Syncing a file keeps its bytes through a power cut. Its name, or its removal, is kept only once its folder is synced.

/** A folder that may be entered but not read, or a file system that has no such sync. */
const CANNOT_FLUSH = /^(EACCES|EPERM|EROFS|EINVAL|ENOTSUP)$/;

export function flushFolder(dir: string): void {
  // Windows cannot open a folder, and needs no such flush.
  if (process.platform === "win32") return;
  let folder: number | undefined;
  try {
    folder = openSync(dir, "r");
    fsyncSync(folder);
  } catch (error) {
    if (!CANNOT_FLUSH.test(systemCodeOf(error))) throw error;
  } finally {
    if (folder !== undefined) closeSync(folder);
  }
}

/** Every folder above an absolute path, for when some of them may be new too. */
export function flushFoldersAbove(path: string): void {
  for (let dir = path; dir !== dirname(dir); dir = dirname(dir)) flushFolder(dirname(dir));
}
