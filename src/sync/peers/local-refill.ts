import type { Clock } from "../../clock.js";
import type { NodeKey } from "../../log/keys.js";
import type { Fingerprint } from "../../names.js";
import type { Membership } from "../../roster/membership.js";
import { saveSetting, setting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import {
  afterGivingUp,
  afterHearing,
  isAlone,
  isListeningFor,
  type PendingRefill,
  pendingRefillOf,
  type RefillChange,
  type RefillState,
  type Topology,
} from "../protocol/refill.js";
import type { Links } from "./links.js";
import { isInQuorum } from "./quorum.js";

// The rules of protocol/refill.ts, applied to a home.

export interface RefillParts {
  store: Store;
  links: Links;
  membership: Membership;
  key: NodeKey;
  clock: Clock;
}

export function refillStateOf(store: Store): RefillState {
  return { refillingSince: setting(store, "refillingSince"), refill: setting(store, "refill") };
}

function topologyOf({ store, links, membership, key, clock }: RefillParts): Topology {
  return {
    self: key.fingerprint,
    roster: membership.roster(),
    links: links.all().map((link) => link.fingerprint),
    isInQuorum: isInQuorum(store),
    hasServed: setting(store, "served") !== null,
    visitors: links.visitors(),
    nowMs: clock.now(),
  };
}

export function ownPendingRefill(parts: RefillParts): PendingRefill | undefined {
  // Every read asks, and nearly always this is all that it costs.
  if (setting(parts.store, "refillingSince") === null) return undefined;
  return pendingRefillOf(refillStateOf(parts.store), topologyOf(parts));
}

/** Whether this node has no peer, and may never have had one. */
export function isNodeAlone(parts: RefillParts): boolean {
  const isFounder = parts.membership.fleet() === parts.key.fingerprint;
  return isFounder && setting(parts.store, "served") === null && isAlone(topologyOf(parts));
}

/** Ends the refill of a node that has nobody to hear from, and says whether it is one. */
export function endRefillIfAlone(parts: RefillParts): boolean {
  const isOver = isAlone(topologyOf(parts));
  if (isOver) changeRefill(parts, afterGivingUp);
  return isOver;
}

export function changeRefill(parts: RefillParts, change: RefillChange): void {
  const { store } = parts;
  store.write(() => {
    const { refillingSince, refill } = change(refillStateOf(store), topologyOf(parts));
    saveSetting(store, "refillingSince", refillingSince);
    saveSetting(store, "refill", refill);
  });
}

/** Its frames are on disk by now, so a power cut that undoes this note only makes the node wait for the peer again. */
export async function noteHeard(parts: RefillParts, peer: Fingerprint, knewUs: boolean): Promise<void> {
  if (!isListeningFor(refillStateOf(parts.store), peer)) return;
  await parts.store.writeNote(() =>
    changeRefill(parts, (state, topology) => afterHearing(state, topology, peer, knewUs)),
  );
}
