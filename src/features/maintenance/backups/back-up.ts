import { rmSync, statSync } from "node:fs";
import { basename } from "node:path";
import type { Random } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { recordEvent } from "../../../store/events.js";
import { saveSetting, setting } from "../../../store/settings.js";
import { removeDatabase, writeSnapshot } from "../../../store/snapshots.js";
import { holdsAllOf, isSound, reading, summaryOf } from "./contents.js";
import { asBackupError, noteFailure } from "./failure.js";
import { backupsIn, draftsIn, nextBackupFile, ownFolder } from "./folder.js";
import { type BackupPurgeParts, scrubBackups } from "./purge.js";
import { lastSeq } from "./schedule.js";

export interface BackupParts extends BackupPurgeParts {
  random: Random;
}

export interface Backup {
  file: string;
  /** False if the newest backup held everything already. */
  created: boolean;
  rotated: string[];
}

/** The newest backup, if it is sound and nothing has changed since. */
async function currentBackup(parts: BackupParts, folder: string, signal?: AbortSignal): Promise<string | undefined> {
  const { store, clock } = parts;
  const [newest] = backupsIn(folder);
  if (!newest) return undefined;
  const summary = await reading(newest, summaryOf);
  const isSame = summary !== undefined && summary === store.read(() => summaryOf(store.db));
  return isSame && (await isSound(clock, newest, signal)) ? newest : undefined;
}

async function writeBackup(
  { store, clock, random }: BackupParts,
  folder: string,
  signal?: AbortSignal,
): Promise<string> {
  // What killed processes left would take the room that this one needs.
  for (const draft of draftsIn(folder)) {
    const touchedAt = statSync(draft, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Math.abs(clock.now() - touchedAt) > LIMITS.draftLifeMs) rmSync(draft, { force: true });
  }
  const file = nextBackupFile(folder, clock.now());
  const check = async (draft: string): Promise<void> => {
    if (await isSound(clock, draft, signal)) return;
    throw new FleetmemError(
      "storage_failed",
      `The new backup in ${folder} failed its check, so the older ones were kept.`,
      "Run `fleetmem verify`. If it finds nothing, the backup's drive is at fault.",
      { reason: "backup_damaged" },
    );
  };
  await writeSnapshot(store.file, file, random, signal, { check, createsFolder: false });
  return file;
}

/** A node that has lost its database backs up less than it had. What only an older backup holds must outlast that. */
async function rotate(parts: BackupParts, folder: string, newest: string, signal?: AbortSignal): Promise<string[]> {
  const { store, clock } = parts;
  const rotated: string[] = [];
  const older = backupsIn(folder).filter((file) => file !== newest);
  for (const file of older.slice(setting(store, "backup.keep") - 1)) {
    const isSpare = await reading(newest, (db) => reading(file, (old) => holdsAllOf(clock, db, old, signal)));
    if (isSpare) {
      removeDatabase(file);
      rotated.push(file);
    } else
      await noteKept(parts, file, isSpare === false ? "it holds writes that this node lacks" : "it cannot be read");
  }
  return rotated;
}

function noteKept({ store, clock }: BackupParts, file: string, reason: string): Promise<void> {
  const detail = { file: basename(file), reason };
  return store.writeGrouped(() => {
    const isKnown = store.sql("SELECT 1 FROM events WHERE detail = ?").get(JSON.stringify(detail));
    if (!isKnown) recordEvent(store, { type: "backup_kept", at: clock.now(), detail });
  });
}

function noteSuccess(parts: BackupParts, folder: string, done: { at: number; seq: number }): Promise<void> {
  const { store, clock } = parts;
  return store.writeGrouped(() => {
    // The folder may have been changed meanwhile, and the new one still needs its first backup.
    if (ownFolder(parts) !== folder) return;
    const state = setting(store, "backups");
    const failure = state.purgesMissed > 0 ? state.failure : null;
    if (state.failure && !failure) recordEvent(store, { type: "backup_resumed", at: clock.now(), detail: {} });
    saveSetting(store, "backups", { ...state, done, failure });
    saveSetting(store, "snapshotAt", done.at);
  });
}

/** Brings this node's backups up to date. A failure is noted for `status` and `doctor`, and thrown. */
export async function backUp(parts: BackupParts, signal?: AbortSignal): Promise<Backup> {
  const folder = ownFolder(parts);
  if (folder === undefined) {
    throw new FleetmemError("invalid_input", "Backups are off.", "Run `fleetmem config set backup.dir DIR` first.");
  }
  parts.store.requireCurrent();
  const started = { at: parts.clock.now(), seq: lastSeq(parts.store) };
  try {
    await scrubBackups(parts, folder);
    const current = await currentBackup(parts, folder, signal);
    const file = current ?? (await writeBackup(parts, folder, signal));
    const rotated = await rotate(parts, folder, file, signal);
    await noteSuccess(parts, folder, started);
    return { file, created: current === undefined, rotated };
  } catch (thrown) {
    if (signal?.aborted) throw thrown;
    const error = asBackupError(thrown, folder);
    await noteFailure(parts, error);
    throw error;
  }
}
