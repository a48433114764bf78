import type { Uses } from "../../../call/parts.js";
import { asFleetmemError } from "../../../errors.js";
import { Inventory } from "../../../sync/vaults/inventory.js";
import { listSegments, readSegments } from "../../../sync/vaults/reading.js";
import { VaultSession } from "../../../sync/vaults/session.js";
import type { Vault } from "../../../sync/vaults/state.js";
import type { Problems } from "./problems.js";

/** Reads every file that the node counts on, since one can rot and keep its size and date. It changes nothing. */
async function checkVault(
  { store, vaults }: Uses<"store" | "vaults">,
  vault: Vault,
  problems: Problems,
): Promise<void> {
  const sound = new Set(new Inventory(store, vault.ref).files().flatMap(({ name, problem }) => (problem ? [] : name)));
  const { files, key } = await VaultSession.open(vaults.parts, vault, vaults.signal);
  const listed = (await listSegments(files, key)).files.filter(({ name, role }) => sound.has(name) && !role);
  for await (const { file, found } of readSegments(files, key, listed)) {
    if (typeof found === "string")
      problems.add("vault", null, `The file ${file.name} of the vault ${vault.location} can no longer be read.`);
  }
}

export async function checkVaults(parts: Uses<"store" | "vaults">, problems: Problems): Promise<void> {
  for (const vault of parts.vaults.all()) {
    await checkVault(parts, vault, problems).catch((error) => {
      const { message, hint } = asFleetmemError(error);
      problems.add("vault", null, `${message} ${hint}`);
    });
  }
}
