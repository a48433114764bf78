import { FleetmemError } from "../../../errors.js";
import { type Merged, type MergeParts, mergeDatabase } from "../merge.js";
import { holdsAllOf, reading } from "./contents.js";
import { backupsIn } from "./folder.js";

export interface RestoredBackups extends Merged {
  /** The backups that were merged, newest first, and those that could not be opened. */
  files: string[];
  unreadable: string[];
}

/** Merges the newest backup, then any older one that has what is still lacking. Newest first, so purges hold. */
export async function mergeBackups(parts: MergeParts, folder: string): Promise<RestoredBackups> {
  const all: RestoredBackups = {
    frames: 0,
    bodies: 0,
    damaged: 0,
    refused: 0,
    keptLocal: [],
    files: [],
    unreadable: [],
  };
  let isWhole = false;
  for (const file of backupsIn(folder)) {
    const wasRead = await reading(file, async (db) => {
      if (isWhole && (await holdsAllOf(parts.clock, parts.store.db, db))) return true;
      const { frames, bodies, damaged, refused, keptLocal } = await mergeDatabase(parts, db);
      all.frames += frames;
      all.bodies += bodies;
      all.damaged += damaged;
      // Each backup has the same refused frames again.
      all.refused = Math.max(all.refused, refused);
      all.keptLocal.push(...keptLocal);
      all.files.push(file);
      isWhole ||= damaged === 0;
      return true;
    });
    if (!wasRead) all.unreadable.push(file);
  }
  if (all.files.length > 0) return all;
  throw new FleetmemError(
    "invalid_input",
    `None of the backups in ${folder} can be read.`,
    "Give one of their files to see why. Nothing was changed.",
  );
}
