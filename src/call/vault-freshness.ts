// What a read says of the vaults that its workspaces sync through.
import * as z from "zod";
import { isoTime } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { Fingerprint, Workspace } from "../names.js";
import { Inventory } from "../sync/vaults/inventory.js";
import { missingFrom, writersTo } from "../sync/vaults/lag.js";
import { type Vault, vaultsOf } from "../sync/vaults/state.js";
import type { Uses } from "./parts.js";
import type { Infer } from "./shapes.js";
import { VAULT_NOTE } from "./vault-caveat.js";

export function heardSchema() {
  return z.object({ name: z.string(), fingerprint: z.string(), lastHeardAt: z.string() });
}

export function vaultFreshnessSchema() {
  return z.object({
    note: z.string(),
    writers: z.array(heardSchema()).describe("The other machines, and when each last wrote to the vault"),
    missing: z.number(),
    unreadable: z.number(),
  });
}

export type VaultFreshness = Infer<typeof vaultFreshnessSchema>;

export function reportWriters(vaults: readonly Vault[], self: Fingerprint): Infer<typeof heardSchema>[] {
  return vaults
    .flatMap((vault) => writersTo(vault, self).slice(0, LIMITS.vaultWritersShown))
    .map(({ at, ...writer }) => ({ ...writer, lastHeardAt: isoTime(at) }));
}

/** Undefined if none of the workspaces is in a vault. */
export function vaultFreshnessOf(
  { store, key }: Uses<"key" | "store">,
  workspaces: readonly Workspace[],
): VaultFreshness | undefined {
  const vaults = vaultsOf(store, workspaces);
  if (vaults.length === 0) return undefined;
  const sum = (count: (vault: Vault) => number): number => vaults.reduce((total, vault) => total + count(vault), 0);
  const unreadable = sum(({ ref }) => new Inventory(store, ref).unreadable().length);
  return { note: VAULT_NOTE, writers: reportWriters(vaults, key.fingerprint), missing: sum(missingFrom), unreadable };
}

export function vaultGapNotice(vault: VaultFreshness | undefined): string | undefined {
  const hasGap = vault && vault.missing + vault.unreadable > 0;
  return hasGap
    ? "This may lack writes: some of the vault's files have not arrived, or cannot be read yet."
    : undefined;
}
