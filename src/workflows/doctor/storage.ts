import { basename } from "node:path";
import type { Uses } from "../../call/parts.js";
import { backupsIn, ownFolder, requireFolder } from "../../features/maintenance/backups/folder.js";
import { reportBackups } from "../../features/maintenance/backups/schedule.js";
import { DAY_MS, LIMITS } from "../../limits.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import type { Member } from "../../roster/roster.js";
import { asStorageError } from "../../store/failures.js";
import { setting } from "../../store/settings.js";
import { managedSnapshots } from "../../store/snapshots.js";
import { ownPendingRefill, type RefillParts } from "../../sync/peers/local-refill.js";
import { stillRefilling } from "../../sync/protocol/refill.js";
import { type Check, failed, passed } from "./check.js";

export type StorageParts = RefillParts & Uses<"home">;

export function checkDatabase(parts: StorageParts): Check {
  const { store, membership, links } = parts;
  const verdict = String(store.db.pragma("quick_check(1)", { simple: true }));
  if (verdict !== "ok") {
    throw asStorageError(
      Object.assign(new Error(verdict.replace(/\s+/g, " ")), { code: "SQLITE_CORRUPT" }),
      store.file,
    );
  }
  // Taking the write lock shows a database that is read-only, or that another process holds.
  store.write(() => {});
  const refilling = ownPendingRefill(parts);
  if (refilling?.awaited.some((node) => !links.fingerprints().includes(node))) {
    const { message, hint } = stillRefilling("This node", refilling, membership.roster());
    return failed("database", message, hint);
  }
  if (refilling) {
    const fix = "Run `fleetmem reseed`, or `fleetmem snapshot restore FILE`.";
    return failed("database", "The database replaces one that was lost, and has not been refilled.", fix);
  }
  if (store.sql("SELECT 1 FROM unread_frames").get()) {
    return failed("database", "It holds frames that this release cannot read.", "Upgrade fleetmem on this machine.");
  }
  return passed("database", "Its pages are sound, and it takes writes.");
}

/** The end of the second in a managed snapshot's name. The file's own time moves when a purge rewrites it. */
function takenBy(file: string): number {
  const [, ...fields] = /(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z/.exec(basename(file)) ?? [];
  return Date.parse(`${fields.slice(0, 3).join("-")}T${fields.slice(3).join(":")}.999Z`) || 0;
}

/** An old snapshot of a node that has not changed is as good as a new one, so it is the age of the writes that counts. */
export function checkSnapshot({ home, store, clock, key, membership, links }: StorageParts): Check {
  const days = (sinceMs: number): string => {
    const count = Math.floor((clock.now() - sinceMs) / DAY_MS);
    return count < 1 ? "under a day" : `${count}d`;
  };
  const times = managedSnapshots(home).map(({ file }) => takenBy(file));
  const lastAt = Math.max(setting(store, "snapshotAt") ?? 0, ...times);
  const last = lastAt === 0 ? "There is no snapshot" : `The last snapshot is ${days(lastAt)} old`;
  // An edge gets its shared workspaces back from the node that it dials, and any node those in a vault.
  const isEdge = links.all().length > 0 && !membership.roster().isAdmin(key.fingerprint);
  const oldest = store
    .sql<{ at: number | null }>(
      "SELECT min(stored_at) AS at FROM frames WHERE stored_at > ? AND log IN (SELECT id FROM logs WHERE local >= ? EXCEPT SELECT log FROM vault_logs)",
    )
    .get(lastAt, Number(isEdge))?.at;
  if (!oldest) return passed("snapshot", `${last}, and no write here needs a new one.`);
  const message = `${last}, and the oldest write that needs one is ${days(oldest)} old.`;
  if (clock.now() - oldest <= LIMITS.doctorSnapshotMs) return passed("snapshot", message);
  return failed(
    "snapshot",
    message,
    "Schedule backups with `fleetmem config set backup.dir DIR`, or run `fleetmem snapshot create FILE`. Use another disk.",
  );
}

/** No check while backups are off: `checkSnapshot` then says whether they are needed. */
export function checkBackups(parts: StorageParts): Check[] {
  const [folder, report] = [ownFolder(parts), reportBackups(parts)];
  if (!folder || !report) return [];
  if (report.problem && report.fix) return [failed("backup", report.problem, report.fix)];
  requireFolder(folder);
  const [newest] = backupsIn(folder);
  if (newest) return [passed("backup", `The newest is ${newest}.`)];
  if (report.lastAt === null) return [passed("backup", `The first is yet to be made, in ${folder}.`)];
  return [failed("backup", `The backups in ${folder} are gone.`, "Run `fleetmem snapshot create --backup`.")];
}

export function checkKeyExport({ store, key, membership }: StorageParts): Check {
  const roster = membership.roster();
  const exportedAt = setting(store, "keyExportedAt");
  if (exportedAt !== null) {
    const isNewer = ({ fingerprint }: Member): boolean =>
      !roster.isEphemeral(fingerprint) &&
      roster.grantsTo(fingerprint).every(({ time }) => epochMsOf(time) > exportedAt);
    const advice = " Nodes have joined since: export it again, so that a recovered hub knows to wait for them.";
    return passed("key", `This node's key has been exported.${roster.members().some(isNewer) ? advice : ""}`);
  }
  if (!roster.members().some(({ admitted, fingerprint }) => admitted && fingerprint !== key.fingerprint)) {
    return passed("key", "No other node depends on this node's key.");
  }
  if (!roster.isAdmin(key.fingerprint)) return passed("key", "This is no admin's key: a new invite can replace it.");
  return failed(
    "key",
    "This admin key has never been exported. If the disk is lost, no node can take this one's place.",
    "Run `fleetmem key export FILE`, and keep the file on another machine.",
  );
}
