import { accessSync, constants, existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { FleetmemError, messageOf, systemCodeOf } from "../../../errors.js";
import type { NodeKey } from "../../../log/keys.js";
import type { Fingerprint } from "../../../names.js";
import { setting } from "../../../store/settings.js";
import { stampOf } from "../../../store/snapshots.js";
import type { Store } from "../../../store/store.js";
import { shellWord } from "../../../text.js";

// Each node has a folder of its own inside `backup.dir`, and touches only the files there that have its names.

const NODE_FOLDER = /^fleetmem-[0-9a-f]{16}$/;
const BACKUP = /^(\d+)-backup-\d{8}T\d{6}Z\.db$/;
const DRAFT = /^\d+-backup-\d{8}T\d{6}Z\.db\.[0-9a-f]+\.partial(-journal|-wal|-shm)?$/;

export function nodeFolder(dir: string, node: Fingerprint): string {
  return join(dir, `fleetmem-${node.slice(0, 16)}`);
}

/** Undefined while backups are off. */
export function ownFolder({ store, key }: { store: Store; key: NodeKey }): string | undefined {
  const dir = setting(store, "backup.dir");
  return dir === null ? undefined : nodeFolder(dir, key.fingerprint);
}

/** Only setting `backup.dir` makes the folder. Made later, it could land under the mount point of an absent drive. */
export function createNodeFolder(dir: string, node: Fingerprint): void {
  const folder = nodeFolder(dir, node);
  try {
    mkdirSync(dir, { recursive: true });
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw new FleetmemError(
      "invalid_input",
      `Cannot keep backups in ${dir}: ${messageOf(error)}.`,
      "Name a folder that this user can write to. Nothing was changed.",
    );
  }
}

export function requireFolder(folder: string): void {
  if (existsSync(folder)) return;
  throw new FleetmemError(
    "storage_failed",
    `The backup folder ${folder} is missing.`,
    "Mount its drive. If it is gone for good, run `fleetmem config set backup.dir DIR` again.",
    { reason: "backup_folder" },
  );
}

function numbered(folder: string): { name: string; number: number }[] {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .flatMap((name) => (BACKUP.test(name) ? { name, number: Number.parseInt(name, 10) } : []))
    .sort((a, b) => b.number - a.number || (a.name < b.name ? 1 : -1));
}

/** Newest first. They are numbered, so the order holds whatever the clock does. */
export function backupsIn(folder: string): string[] {
  return numbered(folder).map(({ name }) => join(folder, name));
}

/** This node's, or none while their folder cannot be read. */
export function ownBackups(parts: { store: Store; key: NodeKey }): string[] {
  const folder = ownFolder(parts);
  try {
    return folder === undefined ? [] : backupsIn(folder);
  } catch (error) {
    if (systemCodeOf(error) === "") throw error;
    return [];
  }
}

export function nextBackupFile(folder: string, nowMs: number): string {
  const number = String((numbered(folder)[0]?.number ?? 0) + 1).padStart(6, "0");
  return join(folder, `${number}-backup-${stampOf(nowMs)}.db`);
}

export function draftsIn(folder: string): string[] {
  return readdirSync(folder).flatMap((name) => (DRAFT.test(name) ? join(folder, name) : []));
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** The folders, `dir` itself or those of the nodes inside it, that hold backups. There is at least one. */
export function foldersWithBackups(dir: string): string[] {
  if (backupsIn(dir).length > 0) return [dir];
  const found = readdirSync(dir)
    .flatMap((name) => (NODE_FOLDER.test(name) ? join(dir, name) : []))
    .filter((folder) => isReadable(folder) && backupsIn(folder).length > 0);
  if (found.length > 0) return found;
  throw new FleetmemError(
    "invalid_input",
    `${dir} holds no backups that this user can read.`,
    "Give the folder that backup.dir named, or a snapshot's file. Nothing was changed.",
  );
}

/** The node's folder that a user means by `dir`: itself, or this node's inside it, or the only one there. */
export function folderToRestore(dir: string, node: Fingerprint): { folder: string; others: string[] } {
  const found = foldersWithBackups(dir);
  const folder = found.length === 1 ? found[0] : found.find((one) => one === nodeFolder(dir, node));
  if (folder) return { folder, others: found.filter((one) => one !== folder) };
  throw new FleetmemError(
    "invalid_input",
    `${dir} holds the backups of ${found.length} nodes, and none of this one.`,
    `Name one of ${found.map(shellWord).join(", ")}, or restore into a new home with --recover KEYFILE.`,
  );
}

function isReadable(folder: string): boolean {
  try {
    accessSync(folder, constants.R_OK | constants.X_OK);
    return statSync(folder).isDirectory();
  } catch {
    return false;
  }
}
