import type { Database } from "better-sqlite3";
import type { Clock } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { isBodyOf } from "../../../log/body.js";
import { runOffThread } from "../../../store/off-thread.js";
import { pacer } from "../../../store/pace.js";
import { openSnapshot } from "../../../store/snapshots.js";
import { Copy, unlessDamaged } from "../copy.js";

const HAS_FRAME = "SELECT 1 FROM frames WHERE id = unhex(?)";

/** Undefined if the file is no snapshot that this release can open. */
export async function reading<T>(file: string, read: (db: Database) => T | Promise<T>): Promise<T | undefined> {
  let db: Database;
  try {
    db = openSnapshot(file);
  } catch (error) {
    if (error instanceof FleetmemError) return undefined;
    throw error;
  }
  try {
    return await read(db);
  } finally {
    db.close();
  }
}

/** Equal for two databases from which a restore would take the same. */
export function summaryOf(db: Database): string | undefined {
  return unlessDamaged(() =>
    JSON.stringify([
      db.prepare("SELECT workspace, hex(chain), local FROM logs ORDER BY workspace").raw().all(),
      db.prepare("SELECT count(*) FROM missing_bodies").pluck().get(),
    ]),
  );
}

/** Whether the pages are sound, and each frame and text still has its hash. */
export async function isSound(clock: Clock, file: string, signal?: AbortSignal): Promise<boolean> {
  const pages = await runOffThread(file, "", "PRAGMA integrity_check(1)").catch((error) => {
    if (error instanceof FleetmemError && error.details.reason === "corrupt") return [];
    throw error;
  });
  if (pages[0] !== "ok") return false;
  const pace = pacer(clock, signal);
  const hashesHold = await reading(file, async (db) => {
    const copy = new Copy(db);
    const listed = db.prepare(HAS_FRAME);
    for (const parcel of copy.parcels()) {
      if (!parcel || !listed.get(parcel.frame.id)) return false;
      const changes = parcel.frame.header?.changes;
      if (changes && parcel.bodies.some((body, index) => body && !isBodyOf(changes[index], body))) return false;
      await pace();
    }
    return true;
  });
  return hashesHold === true;
}

/** Whether `db` has every frame that can still be read in `older`. */
export async function holdsAllOf(clock: Clock, db: Database, older: Database, signal?: AbortSignal): Promise<boolean> {
  const heads = unlessDamaged(() =>
    older.prepare<[], unknown[]>("SELECT workspace, position, chain FROM logs WHERE position > 0").raw().all(),
  );
  const onChain = db.prepare(
    "SELECT 1 FROM frames WHERE log = (SELECT id FROM logs WHERE workspace = ?) AND position = ? AND chain = ?",
  );
  if (heads?.every((head) => onChain.get(head))) return true;

  // A database that replaced a lost one may have the same frames in another order.
  const pace = pacer(clock, signal);
  const held = db.prepare(HAS_FRAME);
  const listed = unlessDamaged(() => older.prepare(HAS_FRAME));
  for (const parcel of new Copy(older).parcels()) {
    // An altered frame has an id that not even its own database lists.
    if (parcel && !held.get(parcel.frame.id) && unlessDamaged(() => listed?.get(parcel.frame.id))) return false;
    await pace();
  }
  return true;
}
