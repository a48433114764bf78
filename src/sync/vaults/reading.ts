// From a vault's files to segments that have authenticated.
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Problem } from "./inventory.js";
import type { VaultKey } from "./key.js";
import { openSegment, type Segment } from "./segment.js";
import type { FileStore, StoredFile } from "./stores/file-store.js";

export interface VaultFile extends StoredFile {
  /** The id in its name. */
  segment: string;
}

export interface Reading {
  file: VaultFile;
  /** Undefined if the file has gone since it was listed. */
  found: (Segment & { bytes: number }) | Problem | undefined;
}

async function fetchFile(files: FileStore, { name, size, role }: VaultFile): Promise<Buffer | Problem | undefined> {
  if (role) return role;
  if (size > LIMITS.segmentMostBytes) return "too_large";
  return files.read(name).catch((error) => {
    if (error instanceof FleetmemError && error.details.reason === "file") return "unread";
    throw error;
  });
}

/** In order, while the next few are fetched. */
export async function* readSegments(
  files: FileStore,
  key: VaultKey,
  wanted: readonly VaultFile[],
): AsyncIterable<Reading> {
  const ahead: ReturnType<typeof fetchFile>[] = [];
  for (const [index, file] of wanted.entries()) {
    for (const next of wanted.slice(index + ahead.length, index + LIMITS.vaultTransfers)) {
      const fetching = fetchFile(files, next);
      // Its failure is met in its turn, or not at all if an earlier one ends the reading.
      fetching.catch(() => {});
      ahead.push(fetching);
    }
    const bytes = await ahead.shift();
    yield { file, found: Buffer.isBuffer(bytes) ? openSegment(key, file.segment, bytes) : bytes };
  }
}

/** `known` spares checking the names that were checked before. */
export async function listSegments(
  files: FileStore,
  key: VaultKey,
  known: ReadonlyMap<string, { segment: string }> = new Map(),
): Promise<{ files: VaultFile[]; device: string | undefined }> {
  const idOf = (name: string): string | undefined => known.get(name)?.segment ?? key.segmentIdIn(name);
  const listing = await files.list((name) => idOf(name) !== undefined);
  return {
    device: listing.device,
    files: listing.files.map((file) => ({ ...file, segment: idOf(file.name) as string })),
  };
}
