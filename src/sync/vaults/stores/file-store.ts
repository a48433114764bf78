export interface StoredFile {
  name: string;
  size: number;
  /** Changes when the content may have. */
  version: string;
  /** A `placeholder` stands for a file that has not been downloaded. A `draft` is being written, or was abandoned. */
  role?: "placeholder" | "draft" | undefined;
}

export interface Listing {
  files: StoredFile[];
  /** What holds the files, where that can change under one location, as when a disk is not mounted. */
  device?: string | undefined;
}

/**
 * What a vault needs of a place that keeps files. It is flat, and no file is written twice. Failures are FleetmemErrors;
 * one with the reason "file" concerns that file alone. test/support/file-store-contract.ts is the suite for adapters.
 */
export interface FileStore {
  /** Makes the place, if it can be made. Nothing else does: a place that has gone may only be unmounted. */
  prepare(): Promise<void>;
  /** Every file whose name is wanted, or a failure: never a part of them. */
  list(isWanted: (name: string) => boolean): Promise<Listing>;
  /** Undefined if it is not there. */
  read(name: string): Promise<Buffer | undefined>;
  /** The file is durable when this returns, and appears under its name whole or not at all. */
  write(name: string, bytes: Buffer): Promise<void>;
  /** It is no failure if the file has gone already. */
  remove(name: string): Promise<void>;
}

/** How a bucket is reached. Credentials are never kept. */
export interface BucketSettings {
  endpoint?: string | undefined;
  region?: string | undefined;
  profile?: string | undefined;
}

export interface Place {
  /** An absolute path, or s3://BUCKET/PREFIX. */
  location: string;
  bucket?: BucketSettings | undefined;
}

/** `signal` ends whatever the store is doing. */
export type FileStoreOpener = (place: Place, signal: AbortSignal) => Promise<FileStore>;

export function isBucket(location: string): boolean {
  return location.startsWith("s3://");
}
