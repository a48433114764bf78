import { FleetmemError, messageOf, systemCodeOf } from "../errors.js";

interface Failure {
  reason: string;
  codes: RegExp;
  what: string;
  hint: string;
}

const FAILURES: readonly Failure[] = [
  {
    reason: "full",
    codes: /^(SQLITE_FULL|SQLITE_IOERR_SHMSIZE|ENOSPC|EDQUOT|EFBIG)/,
    what: "the disk is full",
    hint: "Free some space, then try again. Everything acknowledged so far is safe.",
  },
  {
    reason: "read_only",
    codes: /^(SQLITE_READONLY|SQLITE_CANTOPEN|SQLITE_PERM|EROFS|EACCES|EPERM)/,
    what: "it is read-only, or this user may not write there",
    hint: "Make the folder and its files writable, or choose another with --home.",
  },
  {
    reason: "not_a_folder",
    codes: /^(ENOTDIR|EEXIST|EISDIR|ENOENT|ENAMETOOLONG|ELOOP)/,
    what: "that path cannot be used as a folder",
    hint: "Choose another with --home.",
  },
  {
    reason: "corrupt",
    codes: /^(SQLITE_CORRUPT|SQLITE_NOTADB)/,
    what: "the database is corrupt",
    hint: "Run `fleetmem reseed` to refill it from a peer, or `fleetmem snapshot restore FILE`.",
  },
  {
    reason: "busy",
    codes: /^SQLITE_(BUSY|LOCKED|PROTOCOL)/,
    what: "another process has kept the database locked",
    hint: "Try again. If it goes on, look for a stopped fleetmem process or an open sqlite3 shell.",
  },
  {
    reason: "io",
    codes: /^(SQLITE_IOERR|EIO)/,
    what: "the disk refused a read or write",
    hint: "Check that the disk has free space and is healthy, then try again. Everything acknowledged so far is safe.",
  },
];

/** Turns an error from SQLite or the file system into `storage_failed`. Any other error is returned as it is. */
export function asStorageError(error: unknown, path: string): unknown {
  const failure = FAILURES.find(({ codes }) => codes.test(systemCodeOf(error)));
  if (!failure) return error;
  return new FleetmemError(
    "storage_failed",
    `Cannot use ${path}: ${failure.what} (${messageOf(error)}).`,
    failure.hint,
    {
      reason: failure.reason,
    },
  );
}

/** True if the process can never use its database again: the files were replaced, or a later release migrated them. */
export function isHomeLost(error: unknown): boolean {
  return error instanceof FleetmemError && ["replaced", "newer"].includes(String(error.details.reason));
}

/** What is wrong, without the path, if the error is a disk that takes no writes. */
export function diskTroubleOf(error: unknown): string | undefined {
  const reason = error instanceof FleetmemError && error.code === "storage_failed" && error.details.reason;
  return FAILURES.find((failure) => failure.reason === reason && ["full", "io"].includes(reason))?.what;
}
