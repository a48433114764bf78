import type { Fingerprint } from "../../names.js";
import { saveSetting, setting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import type { PeerState } from "../protocol/messages.js";
import type { Link, Links } from "./links.js";

export interface Quorum {
  /** N: this node and its quorum peers. */
  size: number;
  /** W: how many nodes, this one included, must have a write on disk. */
  writes: number;
  /** N − W + 1: how many nodes, this one included, overlap every set of W. */
  readers: number;
  peers: Link[];
}

export function quorumOf(store: Store, links: readonly Link[]): Quorum | undefined {
  const addresses = setting(store, "quorum.peers");
  const writes = setting(store, "quorum.writes");
  if (addresses.length === 0 && writes === 1) return undefined;
  const size = addresses.length + 1;
  const peers = links.filter((link) => addresses.includes(link.address));
  return { size, writes, readers: Math.max(size - writes + 1, 1), peers };
}

export function isInQuorum(store: Store): boolean {
  return quorumOf(store, []) !== undefined;
}

function distinctKeys(links: readonly Link[]): Fingerprint[] {
  return [...new Set(links.flatMap((link) => link.fingerprint ?? []))];
}

/**
 * Whether this node counts toward a fresh read. After a restore or a changed history it may lack writes that it
 * confirmed, until it has caught up with N − W + 1 others (all, if there are fewer).
 */
export function isSettled(store: Store, quorum: Quorum | undefined): boolean {
  const since = setting(store, "unsettledSince");
  if (since === null || !quorum) return true;
  const caughtUp = distinctKeys(quorum.peers.filter((link) => link.settledFor === since));
  return caughtUp.length >= Math.min(quorum.readers, quorum.size - 1);
}

/** Inside a write transaction. */
export function clearUnsettled(store: Store, links: () => readonly Link[]): void {
  if (setting(store, "unsettledSince") !== null && isSettled(store, quorumOf(store, links())))
    saveSetting(store, "unsettledSince", null);
}

export function peerStateOf(store: Store, links: Links, self: Fingerprint): PeerState {
  // Every request asks, and only a quorum needs the links whole.
  const quorum = isInQuorum(store) ? quorumOf(store, links.all()) : undefined;
  return {
    links: links.fingerprints(),
    quorum: quorum
      ? { writes: quorum.writes, size: quorum.size, members: [self, ...distinctKeys(quorum.peers)].sort() }
      : null,
    settled: isSettled(store, quorum),
  };
}

/** How a peer's idea of the quorum differs from ours, if it does. Members that either has yet to reach are no difference. */
export function disagreement(ours: NonNullable<PeerState["quorum"]>, theirs: PeerState["quorum"]): string | undefined {
  if (!theirs) return "it has no quorum set";
  if (theirs.writes !== ours.writes || theirs.size !== ours.size) {
    return `it needs ${theirs.writes} of ${theirs.size} nodes, and this node ${ours.writes} of ${ours.size}`;
  }
  return new Set([...ours.members, ...theirs.members]).size > ours.size
    ? "it counts other nodes as members"
    : undefined;
}
