import { createPrivateKey } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Random } from "../clock.js";
import { FleetmemError, messageOf, systemCodeOf } from "../errors.js";
import { asStorageError } from "../store/failures.js";
import { flushFolder, flushFoldersAbove } from "../store/folders.js";
import { NodeKey, SEED_BYTES } from "./keys.js";

export function readKeyFile(file: string): NodeKey {
  try {
    const privateKey = createPrivateKey(readFileSync(file));
    if (privateKey.asymmetricKeyType !== "ed25519") throw new Error("it is not an Ed25519 key");
    return new NodeKey(privateKey);
  } catch (error) {
    throw new FleetmemError(
      "storage_failed",
      `Cannot read the node key in ${file}: ${messageOf(error)}.`,
      "Check the path and its permissions, or put back the file that `fleetmem key export` wrote.",
      { reason: "key" },
    );
  }
}

/** Writes `key` whole, unless the file exists: of processes that race to create a home, one wins. */
export function createKeyFile(file: string, key: NodeKey): void {
  const draft = `${file}.${process.pid}.${key.fingerprint.slice(0, 8)}`;
  try {
    writeFileSync(draft, key.toPem(), { mode: 0o600, flush: true });
    // The key is the first file of a home, and another process may use the home as soon as it is there.
    flushFoldersAbove(dirname(file));
    linkSync(draft, file);
    flushFolder(dirname(file));
  } catch (error) {
    if (systemCodeOf(error) !== "EEXIST") throw asStorageError(error, file);
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}

/** The key lives beside the database, not in it, so that a node keeps its identity when the database is lost. */
export function loadOrCreateKey(file: string, random: Random): NodeKey {
  if (!existsSync(file)) createKeyFile(file, NodeKey.fromSeed(random(SEED_BYTES)));
  return readKeyFile(file);
}
