// What a node knows of each of its vaults as a whole. The only writes to `vaults` and `vault_logs`.
import type { ErrorBody } from "../../errors.js";
import type { Fingerprint, Workspace } from "../../names.js";
import type { Store } from "../../store/store.js";
import { forgetInventory } from "./inventory.js";

export interface KnownWriter {
  name: string;
  /** When it last wrote a segment, or 0. */
  at: number;
  /** Of the frames that it signed: the most that any segment has told of, and how many this node holds. */
  claimed: number;
  held: number;
}

export interface VaultState {
  /** When the last complete reading began. */
  lastSyncAt?: number;
  error?: ErrorBody | undefined;
  failedAt?: number | undefined;
  /** The device on which its files were last seen. */
  device?: string | undefined;
  /** What had been erased and what was missing here, when every segment was last compared with the log. */
  reviewed?: string | undefined;
  /** How many purges there were at the last complete sync. */
  purgesSynced?: number;
  writers?: Record<Fingerprint, KnownWriter>;
}

export interface Vault {
  ref: number;
  id: string;
  location: string;
  workspaces: Workspace[];
  state: VaultState;
}

export interface VaultLog {
  log: number;
  workspace: Workspace;
  position: number;
  /** Up to this position, each frame and live body is in a segment, or was. */
  checked: number;
  /** Up to this one, frames are counted in their signers' `held`. */
  counted: number;
}

export function logsOf(store: Store, { ref }: Pick<Vault, "ref">): VaultLog[] {
  const query = `SELECT log, workspace, position, checked, counted FROM vault_logs JOIN logs ON id = log
    WHERE vault = ? ORDER BY workspace`;
  return store.sql<VaultLog>(query).all(ref);
}

export function allVaults(store: Store): Vault[] {
  return store
    .values<[number, string, string, string]>("SELECT ref, id, location, state FROM vaults ORDER BY location")
    .all()
    .map(([ref, id, location, state]) => {
      const workspaces = logsOf(store, { ref }).map(({ workspace }) => workspace);
      return { ref, id, location, workspaces, state: JSON.parse(state) };
    });
}

/** The vaults that hold any of the workspaces. */
export function vaultsOf(store: Store, workspaces: readonly Workspace[]): Vault[] {
  return allVaults(store).filter((vault) => vault.workspaces.some((name) => workspaces.includes(name)));
}

/** Undefined once the vault has been removed. */
export function stateOf(store: Store, { ref }: Vault): VaultState | undefined {
  const [state] = store.values<[string]>("SELECT state FROM vaults WHERE ref = ?").get(ref) ?? [];
  return state === undefined ? undefined : JSON.parse(state);
}

/** Inside a write transaction, as are those below. */
export function changeState(store: Store, vault: Vault, change: (state: VaultState) => void): void {
  const state = stateOf(store, vault) ?? {};
  change(state);
  store.sql("UPDATE vaults SET state = ? WHERE ref = ?").run(JSON.stringify(state), vault.ref);
}

export function addVault(
  store: Store,
  { id, location, workspaces }: Pick<Vault, "id" | "location" | "workspaces">,
): void {
  const ref = store.sql("INSERT INTO vaults VALUES (NULL, ?, ?, '{}')").run(id, location).lastInsertRowid;
  for (const name of workspaces)
    store.sql("INSERT INTO vault_logs SELECT id, ?, 0, 0 FROM logs WHERE workspace = ?").run(ref, name);
}

export function moveVault(store: Store, vault: Vault, location: string): void {
  store.sql("UPDATE vaults SET location = ? WHERE ref = ?").run(location, vault.ref);
}

export function dropVault(store: Store, { ref }: Vault): void {
  forgetInventory(store, ref);
  store.sql("DELETE FROM vault_logs WHERE vault = ?").run(ref);
  store.sql("DELETE FROM vaults WHERE ref = ?").run(ref);
}

/** It stays put if another process has set it back meanwhile. */
export function markChecked(store: Store, { log, checked, position }: VaultLog): void {
  store.sql("UPDATE vault_logs SET checked = ? WHERE log = ? AND checked = ?").run(position, log, checked);
}

export function uncheck(store: Store, { ref }: Vault): void {
  store.sql("UPDATE vault_logs SET checked = 0 WHERE vault = ?").run(ref);
}

export function writerIn(state: VaultState, node: Fingerprint): KnownWriter {
  state.writers ??= {};
  state.writers[node] ??= { name: "", at: 0, claimed: 0, held: 0 };
  return state.writers[node];
}

/** Brings each signer's `held` up to date. */
export function countHeld(store: Store, vault: Vault, state: VaultState): void {
  const query = "SELECT lower(hex(signer)), count(*) FROM frames WHERE log = ? AND position > ? GROUP BY signer";
  for (const { log, counted, position } of logsOf(store, vault).filter((one) => one.counted < one.position)) {
    for (const [node, count] of store.values<[Fingerprint, number]>(query).all(log, counted))
      writerIn(state, node).held += count;
    store.sql("UPDATE vault_logs SET counted = ? WHERE log = ?").run(position, log);
  }
}
