import { statSync } from "node:fs";
import { FleetmemError } from "../errors.js";

/** A database in WAL mode is these three files, and none of them goes while a connection is open. */
const SUFFIXES = ["", "-wal", "-shm"];

type Pragma = (name: string) => number;

function lookAt(file: string): { identity: string; bytes: number } {
  const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
  return { identity: stats ? `${stats.dev}/${stats.ino}` : "", bytes: Number(stats?.size ?? 0) };
}

/**
 * An older copy that is written over the database keeps its inode, but is smaller. Nothing else makes the file shrink
 * except VACUUM, which raises the schema's counter, and leaves the file too long until the next checkpoint.
 */
function shrinkCheckOf(pragma: Pragma): (bytes: number) => boolean {
  let least = { bytes: 0, counter: 0 };
  return (bytes) => {
    if (bytes === least.bytes) return false;
    const counter = pragma("schema_version");
    if (bytes < least.bytes && counter <= least.counter) return true;
    least = { bytes: bytes <= pragma("page_count") * pragma("page_size") ? bytes : 0, counter };
    return false;
  };
}

/**
 * SQLite goes on using files that were deleted or replaced, and what it writes to them is lost. Call this once the
 * database is open. The check that it returns throws unless the same files are still at their paths.
 */
export function fileCheckOf(database: string, pragma: Pragma): () => void {
  const opened = SUFFIXES.map((suffix) => ({ file: database + suffix, ...lookAt(database + suffix) }));
  const hasShrunk = shrinkCheckOf(pragma);
  hasShrunk(lookAt(database).bytes);
  return () => {
    const gone = opened.find(({ file, identity }) => {
      const now = lookAt(file);
      return now.identity !== identity || (file === database && hasShrunk(now.bytes));
    });
    if (!gone) return;
    throw new FleetmemError(
      "storage_failed",
      `${gone.file} was deleted or replaced while this process had it open. Nothing was written.`,
      "Restart this process, or the client that started it. `fleetmem doctor` then says what is missing.",
      { reason: "replaced" },
    );
  };
}
