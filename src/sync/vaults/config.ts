// vaults.json: which vaults the node is in, and their keys. It is outside the database, so no snapshot holds a key.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { FleetmemError } from "../../errors.js";
import type { Workspace } from "../../names.js";
import type { Membership } from "../../roster/membership.js";
import { asStorageError } from "../../store/failures.js";
import type { Home } from "../../store/home.js";
import type { Store } from "../../store/store.js";
import { writeWhole } from "../../store/whole-file.js";
import { addVault, allVaults, dropVault, moveVault } from "./state.js";
import type { Place } from "./stores/file-store.js";

export interface VaultConfig extends Place {
  id: string;
  token: string;
  workspaces: Workspace[];
  /** The id of the vault that it was rotated from. */
  predecessor?: string | undefined;
}

export interface ConfigParts {
  home: Home;
  store: Store;
  membership: Membership;
}

export function vaultsFile(home: Home): string {
  return join(home.dir, "vaults.json");
}

function parse(text: string): VaultConfig[] | undefined {
  const [name, optional] = [z.string(), z.string().optional()];
  const bucket = z.looseObject({ endpoint: optional, region: optional, profile: optional }).optional();
  // Fields of a later release are kept.
  const vault = z.looseObject({
    id: name,
    location: name,
    token: name,
    workspaces: z.array(name.transform((text) => text as Workspace)),
    bucket,
    predecessor: optional,
  });
  try {
    return z.object({ version: z.literal(1), vaults: z.array(vault) }).parse(JSON.parse(text), { jitless: true })
      .vaults;
  } catch {
    // The parser's message would quote the file.
    return undefined;
  }
}

/** Undefined if the file is damaged. */
function configsIn(file: string): VaultConfig[] | undefined {
  return existsSync(file) ? parse(readFileSync(file, "utf8")) : [];
}

export function readConfigs(home: Home): VaultConfig[] {
  const file = vaultsFile(home);
  const configs = configsIn(file);
  if (configs) return configs;
  const hint = "Upgrade fleetmem, or move the file aside and run `fleetmem vault join` for each vault.";
  throw new FleetmemError("storage_failed", `${file} is damaged, or from a later release.`, hint, { reason: "key" });
}

/** A vault that only the database knows of stays, so that `status` says that its key is missing. */
function follow({ store, membership }: ConfigParts, configs: readonly VaultConfig[]): void {
  const known = allVaults(store);
  for (const { id, location, workspaces } of configs) {
    const row = known.find((vault) => vault.id === id);
    if (row && row.location !== location) moveVault(store, row, location);
    if (row) continue;
    for (const other of known) if (other.workspaces.some((name) => workspaces.includes(name))) dropVault(store, other);
    for (const workspace of workspaces) membership.keepLocal(workspace, "chosen");
    addVault(store, { id, location, workspaces });
  }
}

/** The file is the truth. A database that is new, or an old copy, learns of its vaults here. */
export function resumeVaults(parts: ConfigParts): void {
  const { home, store } = parts;
  const read = (): VaultConfig[] => configsIn(vaultsFile(home)) ?? [];
  const isKnown = ({ id, location }: VaultConfig): boolean =>
    allVaults(store).some((vault) => vault.id === id && vault.location === location);
  if (!read().every(isKnown)) store.write(() => follow(parts, read()));
}

/** Takes the vaults with these ids out of the file and the database, and puts `added` in. One that is in both stays. */
export function changeConfigs(parts: ConfigParts, removed: readonly string[], added?: VaultConfig): void {
  const { home, store } = parts;
  store.write(() => {
    const kept = readConfigs(home).filter(({ id }) => !removed.includes(id) && id !== added?.id);
    const vaults = added ? [...kept, added] : kept;
    for (const row of allVaults(store)) if (removed.includes(row.id) && row.id !== added?.id) dropVault(store, row);
    follow(parts, vaults);
    try {
      writeWhole(vaultsFile(home), `${JSON.stringify({ version: 1, vaults }, null, 2)}\n`);
    } catch (error) {
      throw asStorageError(error, vaultsFile(home));
    }
  });
}
