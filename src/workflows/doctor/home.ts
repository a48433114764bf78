import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import { LIMITS } from "../../limits.js";
import { asStorageError } from "../../store/failures.js";
import type { Home } from "../../store/home.js";
import { vaultsFile } from "../../sync/vaults/config.js";
import { shellWord } from "../../text.js";
import { type Check, failed, failedWith, passed } from "./check.js";

const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;
const megabytes = (bytes: number): string => `${Math.ceil(bytes / 1e6).toLocaleString("en-US")} MB`;

function isUsable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function checkPermissions(home: Home): Check {
  const { dir, databaseFile, keyFile } = home;
  const database = ["", "-wal", "-shm"].map((suffix) => databaseFile + suffix).filter(existsSync);
  const locked = [dir, ...database].filter((path) => !isUsable(path));
  if (locked.length > 0) {
    const fix = `Run fleetmem as the home's owner, or run \`chmod -R u+rwX ${shellWord(dir)}\`.`;
    return failed("permissions", `This user cannot read and write ${locked.join(", ")}.`, fix);
  }
  if (process.platform === "win32") return passed("permissions", "This user can read and write the home.");

  const folder = statSync(dir).mode;
  // A private folder hides the database. The key must be private by itself too, since it gets copied about.
  const reachable = [keyFile, vaultsFile(home), ...(folder & 0o011 ? database : [])].filter(existsSync);
  const exposed = [...(folder & 0o002 ? [dir] : []), ...reachable.filter((file) => statSync(file).mode & 0o077)];
  if (exposed.length === 0) return passed("permissions", "Only this user can read the key and the database.");
  const fix = `Run \`chmod go-rwx ${exposed.map(shellWord).join(" ")}\`.`;
  return failed("permissions", `Other users have access to ${exposed.join(", ")}.`, fix);
}

/** Collection and purges each copy the whole database, so the disk needs room for a second one. */
function checkDisk({ dir, databaseFile }: Home): Check {
  const { bavail, bsize } = statfsSync(dir);
  const free = bavail * bsize;
  const needed = sizeOf(databaseFile) + sizeOf(`${databaseFile}-wal`) + LIMITS.doctorSpareBytes;
  if (free >= needed) return passed("disk", `${megabytes(free)} are free.`);
  return failed(
    "disk",
    `${megabytes(free)} are free, and new writes and a snapshot need ${megabytes(needed)}.`,
    `Free ${megabytes(needed - free)} on the disk of ${dir}. \`fleetmem snapshot list\` shows copies that can be moved away.`,
  );
}

/** The checks that need no database. */
export function checkHome(home: Home): Check[] {
  return (["permissions", "disk"] as const).map((name) => {
    try {
      return name === "disk" ? checkDisk(home) : checkPermissions(home);
    } catch (error) {
      return failedWith(name, asStorageError(error, home.dir));
    }
  });
}

/** Opening such a home would give it a new key, and hide the loss. */
export function findLostKey({ databaseFile, keyFile }: Home): Check | undefined {
  if (!existsSync(databaseFile) || existsSync(keyFile)) return undefined;
  return failed(
    "key",
    `The home has a database, but ${keyFile} is gone.`,
    "Put it back, or run `fleetmem serve --recover FILE` with the file that `fleetmem key export` wrote. With no copy of the key, run `fleetmem refound`.",
  );
}
