import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { systemEnvironment } from "../../src/environment.js";
import { VaultKey } from "../../src/sync/vaults/key.js";
import { unseal } from "../../src/sync/vaults/segment.js";
import { as, movableClock, tempDir, testNode } from "./nodes.js";

export const GRACE_MS = 3_600_000;

/** Two nodes in one folder's vault, with one clock. `more` joins another. */
export async function inVault(workspaces = ["ops"]) {
  const clock = movableClock(systemEnvironment().clock);
  const location = join(tempDir(), "vault");
  const a = testNode({ clock });
  const { token } = await as(a).vaultCreate({ location, workspaces });
  const more = async (options = {}) => {
    const node = testNode({ clock, ...options });
    await as(node).vaultJoin({ location, token });
    return node;
  };
  return { clock, location, token, a, b: await more(), more, files: () => readdirSync(location).sort() };
}

/** All that a holder of the key can read in a folder. */
export function unsealed(location: string, token: string) {
  const key = VaultKey.fromToken(token);
  return readdirSync(location)
    .map((name) => unseal(key, key.segmentIdIn(name), readFileSync(join(location, name))).toString("latin1"))
    .join("\n");
}
