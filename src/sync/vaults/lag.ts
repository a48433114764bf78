// How far a node and a vault are apart, as far as the node can tell without looking.
import type { Clock } from "../../clock.js";
import type { Fingerprint, Workspace } from "../../names.js";
import type { Store } from "../../store/store.js";
import { Inventory } from "./inventory.js";
import { logsOf, type Vault } from "./state.js";

interface LagParts {
  store: Store;
  clock: Clock;
}

/** The frames that no segment has had yet, of one workspace or all. */
export function unsentTo({ store, clock }: LagParts, vault: Vault, workspace?: Workspace): number {
  const inventory = new Inventory(store, vault.ref);
  return logsOf(store, vault)
    .filter((log) => log.checked < log.position && log.workspace === (workspace ?? log.workspace))
    .reduce((sum, { log, checked, position }) => sum + inventory.unsent(log, checked, position, clock.now()).length, 0);
}

/** The frames whose segments have gone, and that wait for the grace period before they are written again. */
export function lostFrom({ store, clock }: LagParts, vault: Vault): number {
  const inventory = new Inventory(store, vault.ref);
  return inventory.framesLostWith(inventory.gone(), clock.now()).length;
}

/** The frames that segments tell of, and that have not arrived. */
export function missingFrom({ state }: Vault): number {
  return Object.values(state.writers ?? {}).reduce((sum, { claimed, held }) => sum + Math.max(claimed - held, 0), 0);
}

/** Until a sync has followed the purge, the vault may have files that this node does not know of. */
export function isPurgePending(store: Store, { ref, state }: Vault): boolean {
  const inventory = new Inventory(store, ref);
  const purges = inventory.purges();
  return purges > 0 && (purges > (state.purgesSynced ?? 0) || inventory.holdsPurged());
}

/** The other nodes that have written segments, the latest first. */
export function writersTo({ state }: Vault, self: Fingerprint): { name: string; fingerprint: string; at: number }[] {
  return Object.entries(state.writers ?? {})
    .flatMap(([fingerprint, { name, at }]) => (fingerprint !== self && at > 0 ? { name, fingerprint, at } : []))
    .sort((a, b) => b.at - a.at);
}
