import { statSync } from "node:fs";
import { LIMITS } from "../../../limits.js";
import type { NodeKey } from "../../../log/keys.js";
import type { Home } from "../../../store/home.js";
import type { Pacing } from "../../../store/pace.js";
import { DEFAULTS, saveSetting, setting } from "../../../store/settings.js";
import { createNodeFolder, ownFolder } from "./folder.js";
import { NO_WORKER_HINT } from "./schedule.js";

export interface SetupParts extends Pacing {
  home: Home;
  key: NodeKey;
}

/** Sets `backup.dir`, which makes a backup due. Returns what its user must know. */
export function setBackupDir(parts: SetupParts, dir: string | null): string[] {
  const { store, clock, home, key } = parts;
  const before = ownFolder(parts);
  if (dir !== null) createNodeFolder(dir, key.fingerprint);
  saveSetting(store, "backup.dir", dir);
  const hasMoved = before !== undefined && before !== ownFolder(parts);
  const state = setting(store, "backups");
  const fresh = { ...DEFAULTS.backups, since: clock.now() };
  saveSetting(store, "backups", state.purgesMissed > 0 && !hasMoved ? { ...state, done: null } : fresh);

  const unpurged = state.purgesMissed > 0 ? " They may still hold text that was purged while they were away." : "";
  const left = hasMoved ? [`The backups in ${before} stay, and purges no longer reach them.${unpurged}`] : [];
  if (dir === null) return left;
  const lease = setting(store, "lease");
  const hasWorker = lease !== null && Math.abs(clock.now() - lease.renewedAt) < LIMITS.leaseMs;
  return [
    ...left,
    !hasWorker && `Backups are made by \`serve\` or an MCP server, and none is running. ${NO_WORKER_HINT}`,
    statSync(dir).dev === statSync(home.dir).dev &&
      "That folder is on the home's own disk, and would be lost with it unless it is copied elsewhere.",
    setting(store, "keyExportedAt") === null &&
      "Backups hold no key. Run `fleetmem key export FILE` too, and keep that file somewhere private.",
  ].filter((warning) => warning !== false);
}
