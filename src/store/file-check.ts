import { statSync } from "node:fs";
import { FleetmemError } from "../errors.js";

/** A database in WAL mode is these three files, and none of them goes while a connection is open. */
const SUFFIXES = ["", "-wal", "-shm"];

function identityOf(file: string): string {
  const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
  return stats ? `${stats.dev}/${stats.ino}` : "";
}

/**
 * SQLite goes on using files that were deleted or replaced, and what it writes to them is lost. Call this once the
 * database is open. The check that it returns throws unless the same files are still at their paths.
 */
export function fileCheckOf(database: string): () => void {
  const opened = SUFFIXES.map((suffix) => ({ file: database + suffix, identity: identityOf(database + suffix) }));
  return () => {
    const gone = opened.find(({ file, identity }) => identityOf(file) !== identity);
    if (!gone) return;
    throw new FleetmemError(
      "storage_failed",
      `${gone.file} was deleted or replaced while this process had it open. Nothing was written.`,
      "Restart this process, or the client that started it. `fleetmem doctor` then says what is missing.",
      { reason: "replaced" },
    );
  };
}
