import { FleetmemError } from "../errors.js";
import type { Roster } from "../fleet/roster.js";
import { LIMITS } from "../limits.js";
import type { Fingerprint, Workspace } from "../names.js";
import type { Settings } from "../store/settings.js";

// A node that has lost writes is refilled by the nodes that still hold them. Until they have all been heard, it vouches
// for no workspace that one of them may hold. These are the rules, for either store.

export type RefillState = Pick<Settings, "refillingSince" | "refill">;

/** What a node that is being refilled still waits for. */
export interface Gaps {
  awaited: Fingerprint[];
  /** False until some node that knew this one has been heard: more members may have joined than it knows of. */
  isRosterCurrent: boolean;
}

/** A node's place in its fleet. */
export interface Place {
  self: Fingerprint;
  roster: Roster;
  /** The peers that it dials. */
  links: readonly (Fingerprint | null)[];
  isInQuorum: boolean;
  lastSeenAt: ReadonlyMap<Fingerprint, number>;
  nowMs: number;
}

/**
 * The members that may have handed this node a write which no other node has. What came from a link comes back from any
 * link, so a node that dials waits only for those that it let in. A quorum has a rule of its own, in quorum.ts.
 */
function holdersOf({ self, roster, links, isInQuorum }: Place): Fingerprint[] {
  if (isInQuorum || (links.length > 0 && !roster.isAdmin(self))) return [];
  const isBelow = (node: Fingerprint): boolean => roster.chainOf(node).some(({ frame }) => frame.signer === self);
  return roster
    .members()
    .filter(({ admitted, fingerprint }) => admitted && fingerprint !== self && !links.includes(fingerprint))
    .map(({ fingerprint }) => fingerprint)
    .filter((node) => links.length === 0 || isBelow(node));
}

/** What a node had from its links, no edge of its own is sure to hold. */
function needsLink({ links, isInQuorum }: Place): boolean {
  return links.length > 0 && !isInQuorum;
}

/** Undefined if the node lacks nothing, as far as it can know. */
export function gapsOf({ refillingSince, refill }: RefillState, place: Place): Gaps | undefined {
  if (refillingSince === null) return undefined;
  const { roster, lastSeenAt, nowMs } = place;
  const heard = new Set(refill.heard);
  const hasLapsed = (node: Fingerprint): boolean =>
    roster.isEphemeral(node) && nowMs - Math.max(lastSeenAt.get(node) ?? 0, refillingSince) > LIMITS.ephemeralSilenceMs;
  const { isRosterCurrent } = refill;
  const links = needsLink(place) && !isRosterCurrent ? place.links.filter((link) => link !== null) : [];
  const awaited = [...new Set(links), ...holdersOf(place).filter((node) => !heard.has(node) && !hasLapsed(node))];
  return awaited.length > 0 || !isRosterCurrent ? { awaited, isRosterCurrent } : undefined;
}

export function vouchesFor(gaps: Gaps | undefined, roster: Roster, workspace: Workspace): boolean {
  return !gaps || (gaps.isRosterCurrent && !gaps.awaited.some((node) => roster.mayRead(node, workspace)));
}

/** Whether hearing all that this peer has would change anything. */
export function isListeningFor({ refillingSince, refill }: RefillState, peer: Fingerprint): boolean {
  return refillingSince !== null || refill.givenUp.includes(peer);
}

/** This node now holds all that the peer had. `knewUs` is false for a peer that has joined since the loss. */
export function afterHearing(state: RefillState, place: Place, peer: Fingerprint, knewUs: boolean): RefillState {
  const { heard, isRosterCurrent } = state.refill;
  const givenUp = state.refill.givenUp.filter((node) => node !== peer);
  const isWitness = needsLink(place) ? place.links.includes(peer) : knewUs;
  const refill = { heard: [...new Set([...heard, peer])], givenUp, isRosterCurrent: isRosterCurrent || isWitness };
  const next = { ...state, refill };
  return gapsOf(next, place) ? next : ended(givenUp);
}

/** A peer has shown that this node once had writes which it now lacks, as after an old copy was put in its place. */
export function afterLoss(state: RefillState, place: Place, seenBy: Fingerprint): RefillState {
  // A member that returns after it was given up on shows only the loss that is known already.
  if (isListeningFor(state, seenBy) || holdersOf(place).length === 0) return state;
  return { refillingSince: place.nowMs, refill: { heard: [], givenUp: [], isRosterCurrent: !needsLink(place) } };
}

export function afterGivingUp(state: RefillState, place: Place): RefillState {
  return state.refillingSince === null ? state : ended(gapsOf(state, place)?.awaited ?? []);
}

function ended(givenUp: Fingerprint[]): RefillState {
  return { refillingSince: null, refill: { heard: [], givenUp, isRosterCurrent: false } };
}

const NAMES_SHOWN = 5;

/** For a sentence that starts with the node: "The hub lost…". */
export function describeWait(names: readonly string[]): string {
  const more = names.length > NAMES_SHOWN ? " and others" : "";
  const whom = names.length > 0 ? names.slice(0, NAMES_SHOWN).join(", ") + more : "a node that knew it";
  return `has lost data, and waits to hear from ${whom}`;
}

/** Why a fresh read cannot count on `node`. */
export function stillRefilling(node: string, gaps: Gaps, roster: Roster): FleetmemError {
  const names = gaps.awaited.map((member) => roster.nameOf(member));
  return new FleetmemError("peer_unreachable", `${node} ${describeWait(names)}.`, {
    text: "Run `fleetmem sync` on each of those. If they will not return, run `fleetmem reseed --give-up` on the node that waits.",
    tool: "Try again later. Local reads and writes go on meanwhile.",
  });
}
