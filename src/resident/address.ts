// Where a home's resident listens. The socket is in a private temporary folder, and a plain file in the home names it:
// a socket's path may be only about 100 bytes long, and many programs cannot copy a folder that holds one.
import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Home } from "../store/home.js";

export interface Address {
  version: 1;
  /** The real path of the home, since a copy of the home has this file too. */
  home: string;
  socket: string;
}

export const addressFileOf = (home: Home): string => join(home.dir, "resident.json");

/** Once a resident is gone, anyone may make a folder of the same name. */
function isPrivate(folder: string): boolean {
  const stats = lstatSync(folder);
  return stats.isDirectory() && stats.uid === process.geteuid?.() && (stats.mode & 0o077) === 0;
}

/** Undefined unless it is this home's, and only this user can reach it. Nothing need be listening there. */
export function readAddress(home: Home): Address | undefined {
  try {
    const address: Address = JSON.parse(readFileSync(addressFileOf(home), "utf8"));
    const isOwn = address.version === 1 && address.home === realpathSync.native(home.dir);
    return isOwn && isPrivate(dirname(address.socket)) ? address : undefined;
  } catch {
    return undefined;
  }
}
