import type { LogRow, SqliteFrames } from "../../log/sqlite-frames.js";
import { type Fingerprint, isSystemLog, type Workspace } from "../../names.js";
import { setting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import { type PendingRefill, vouchesFor } from "../protocol/refill.js";
import { unsentTo } from "../vaults/lag.js";
import { allVaults, type Vault } from "../vaults/state.js";
import type { Link } from "./links.js";
import { ownPendingRefill, type RefillParts } from "./local-refill.js";
import { quorumOf } from "./quorum.js";

export interface LagParts extends RefillParts {
  frames: SqliteFrames;
}

export interface Freshness {
  /** When the last complete catch-up began. Null if there was none, or there is nobody to catch up with. */
  lastSyncAt: number | null;
  /** Infinite if there was none, or the clock has run backwards since. */
  stalenessSec: number;
  /** Frames that no peer has confirmed yet; in a quorum, too few. */
  pending: number;
  needsReseed: boolean;
  /** Frames that are stored here, but which this release cannot read. */
  unread: number;
}

/** The logs that pass between this node and a peer. One whose key is not known yet is taken to want them all. */
export function logsSharedWith(
  { frames, membership }: LagParts,
  peer: Fingerprint | null,
  among = frames.logs(),
): LogRow[] {
  const roster = membership.roster();
  return among.filter(
    (row) => !row.local && !isSystemLog(row.workspace) && (!peer || roster.mayRead(peer, row.workspace)),
  );
}

export function pendingFor(parts: LagParts, peer: Fingerprint | null, among?: LogRow[]): number {
  return logsSharedWith(parts, peer, among).reduce((sum, row) => sum + parts.links.unconfirmed(peer, row), 0);
}

/** The links that can bring news of a workspace. */
export function linksFor({ frames, membership, key }: LagParts, workspace: Workspace, links: readonly Link[]): Link[] {
  if (links.length === 0 || frames.logOf(workspace)?.local) return [];
  const roster = membership.roster();
  // A node that has lost its roster cannot rule anything out.
  const mayRead = (node: Fingerprint | null): boolean =>
    !node || roster.accessOf(node).length === 0 || roster.mayRead(node, workspace);
  return mayRead(key.fingerprint) ? links.filter((link) => mayRead(link.fingerprint)) : [];
}

function unreadIn(store: Store, workspace: Workspace): number {
  const query = "SELECT count FROM logs JOIN unread_counts ON log = id WHERE workspace = ?";
  return store.values<[number]>(query).get(workspace)?.[0] ?? 0;
}

function freshnessOfOne(
  parts: LagParts,
  workspace: Workspace,
  all: readonly Link[],
  vaults: readonly Vault[],
  refilling: PendingRefill | undefined,
): Freshness {
  const { store, clock, frames } = parts;
  const isRefilling = refilling !== undefined && !vouchesFor(refilling, parts.membership.roster(), workspace);
  const unread = unreadIn(store, workspace);
  const since = (lastSyncAt: number, pending: number, isLacking = isRefilling): Freshness => {
    const ageMs = clock.now() - lastSyncAt;
    const hasSynced = Number.isFinite(lastSyncAt);
    return {
      lastSyncAt: hasSynced ? lastSyncAt : null,
      stalenessSec: ageMs < 0 ? Infinity : ageMs / 1000,
      pending,
      needsReseed: isLacking || (hasSynced && ageMs > setting(store, "retention")),
      unread,
    };
  };
  const vault = vaults.find(({ workspaces }) => workspaces.includes(workspace));
  // A lost database took that time with it, so one reading since has brought back all that the vault has.
  const readAt = vault?.state.lastSyncAt;
  if (vault) return since(readAt ?? -Infinity, unsentTo(parts, vault, workspace), isRefilling && readAt === undefined);
  const quorum = all.length > 0 ? quorumOf(store, all) : undefined;
  const links = linksFor(parts, workspace, quorum?.peers ?? all);
  if (links.length === 0)
    return { lastSyncAt: null, stalenessSec: isRefilling ? Infinity : 0, pending: 0, needsReseed: isRefilling, unread };

  const times = links.map((link) =>
    Math.max(
      link.lastSyncAt ?? -Infinity,
      parts.links.progressIn(link.fingerprint, workspace)?.caughtUpAt ?? -Infinity,
    ),
  );
  // In a quorum, a catch-up is complete with N − W peers, and a write is safe with W − 1.
  const lastSyncAt = times.sort((a, b) => b - a || 0)[Math.max((quorum?.readers ?? 0) - 2, 0)] ?? -Infinity;
  const head = isSystemLog(workspace) ? undefined : frames.logOf(workspace);
  const pendings = links
    .map((link) => (head ? parts.links.unconfirmed(link.fingerprint, head) : 0))
    .sort((a, b) => a - b);
  return since(lastSyncAt, pendings[Math.max((quorum?.writes ?? 0) - 2, 0)] ?? pendings.at(-1) ?? 0);
}

/** How stale a read of these workspaces may be: as stale as the stalest. */
export function freshnessOf(parts: LagParts, workspaces: readonly Workspace[]): Freshness {
  const links = parts.links.all();
  const vaults = allVaults(parts.store);
  const refilling = ownPendingRefill(parts);
  return workspaces
    .map((workspace) => freshnessOfOne(parts, workspace, links, vaults, refilling))
    .reduce((a, b) => ({
      ...(b.stalenessSec > a.stalenessSec ? b : a),
      pending: a.pending + b.pending,
      needsReseed: a.needsReseed || b.needsReseed,
      unread: a.unread + b.unread,
    }));
}
