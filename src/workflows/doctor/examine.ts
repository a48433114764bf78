import { asStorageError } from "../../store/failures.js";
import { type Check, type CheckName, failedWith } from "./check.js";
import { checkEmbedder, type EmbedderParts } from "./embedder.js";
import { checkExtractor, type ExtractorCheckParts } from "./extractor.js";
import { checkHome } from "./home.js";
import { checkClock, checkLinks, checkQuorum, type PeerParts, tryLinks } from "./peers.js";
import { checkBackups, checkDatabase, checkKeyExport, checkSnapshot, type StorageParts } from "./storage.js";
import { checkVaults, type VaultCheckParts } from "./vaults.js";
import { checkLocalWorkspaces } from "./workspaces.js";

export type DoctorParts = StorageParts & PeerParts & EmbedderParts & ExtractorCheckParts & VaultCheckParts;

/** Runs every check of an open node. One that throws has failed, and the others still run. */
export async function examine(parts: DoctorParts, isOffline: boolean): Promise<Check[]> {
  const attempt = async (
    name: CheckName,
    check: () => Check | Check[] | Promise<Check | Check[]>,
  ): Promise<Check[]> => {
    try {
      return [await check()].flat();
    } catch (error) {
      return [failedWith(name, asStorageError(error, parts.store.file))];
    }
  };
  const home = checkHome(parts.home);
  const database = await attempt("database", () => checkDatabase(parts));
  const [links, vaults, embedder] = await Promise.all([
    attempt("link", async () => {
      if (!isOffline) await tryLinks(parts);
      return checkLinks(parts);
    }),
    attempt("vault", () => checkVaults(parts, isOffline)),
    attempt("embedder", () => checkEmbedder(parts, isOffline)),
  ]);
  return [
    home,
    database,
    await attempt("clock", () => checkClock(parts)),
    links,
    vaults,
    await attempt("quorum", () => checkQuorum(parts)),
    await attempt("workspace", () => checkLocalWorkspaces(parts)),
    embedder,
    await attempt("extractor", () => checkExtractor(parts)),
    await attempt("snapshot", () => checkSnapshot(parts)),
    await attempt("backup", () => checkBackups(parts)),
    await attempt("key", () => checkKeyExport(parts)),
  ].flat();
}
