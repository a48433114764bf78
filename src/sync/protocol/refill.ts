import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { type Fingerprint, isSystemLog, type Workspace } from "../../names.js";
import type { Roster } from "../../roster/roster.js";
import type { Settings } from "../../store/settings.js";
import { tryLater } from "../transports/transport.js";

// A node that has lost writes is refilled by the nodes that still hold them. Until they have all been heard, it vouches
// for no workspace that one of them may hold. These are the rules, for either store.

export type RefillState = Pick<Settings, "refillingSince" | "refill">;

/** What a node that is being refilled still waits for. */
export interface PendingRefill {
  awaited: Fingerprint[];
  /** False until some node that knew this one has been heard: more members may have joined than it knows of. */
  isRosterCurrent: boolean;
  /** Meanwhile: narrow members that have been heard, and speak for their own workspaces alone. */
  witnesses?: Fingerprint[] | undefined;
}

/** How a node is connected to its fleet just now. */
export interface Topology {
  self: Fingerprint;
  roster: Roster;
  /** The peers that it dials. */
  links: readonly (Fingerprint | null)[];
  isInQuorum: boolean;
  /** Whether it has ever opened a port for peers. */
  hasServed: boolean;
  /** The peers that have dialled it. */
  visitors: readonly { peer: Fingerprint; lastSeenAt: number }[];
  nowMs: number;
}

/** One of the `after…` rules below. A store applies it to its state in one transaction. */
export type RefillChange = (state: RefillState, topology: Topology) => RefillState;

/** The members that may have called this node with a write that no other has. A quorum has its own rule, in quorum.ts. */
function possibleCallers({ self, roster, links, isInQuorum, hasServed }: Topology): Fingerprint[] {
  if (isInQuorum || (links.length > 0 && !hasServed)) return [];
  return roster
    .members()
    .filter(({ admitted, fingerprint }) => admitted && fingerprint !== self && !links.includes(fingerprint))
    .map(({ fingerprint }) => fingerprint);
}

/** Whether nothing can ever come back to it by sync. A node that has served may have members that it knows nothing of. */
export function isAlone(topology: Topology): boolean {
  return topology.links.length === 0 && !topology.hasServed && possibleCallers(topology).length === 0;
}

/** A node that dials others must hear from one of them: its own edges may lack what it had from there. */
function needsLink({ links, isInQuorum }: Topology): boolean {
  return links.length > 0 && !isInQuorum;
}

/** The first state of a node that has nothing but its profile's roster. */
export function refillFrom(roster: Roster): RefillState["refill"] {
  return { heard: [], givenUp: [], isRosterCurrent: false, isBlind: roster.members().length === 1 };
}

/** Undefined if the node lacks nothing, as far as it can know. */
export function pendingRefillOf(
  { refillingSince, refill }: RefillState,
  topology: Topology,
): PendingRefill | undefined {
  if (refillingSince === null) return undefined;
  const { roster, visitors, nowMs } = topology;
  const lastSeenAt = new Map(visitors.map((visitor) => [visitor.peer, visitor.lastSeenAt]));
  const heard = new Set(refill.heard);
  const hasLapsed = (node: Fingerprint): boolean =>
    roster.isEphemeral(node) && nowMs - Math.max(lastSeenAt.get(node) ?? 0, refillingSince) > LIMITS.ephemeralSilenceMs;
  const { isRosterCurrent, witnesses } = refill;
  const links = needsLink(topology) && !isRosterCurrent ? topology.links.filter((link) => link !== null) : [];
  const awaited = [
    ...new Set(links),
    ...possibleCallers(topology).filter((node) => !heard.has(node) && !hasLapsed(node)),
  ];
  return awaited.length > 0 || !isRosterCurrent ? { awaited, isRosterCurrent, witnesses } : undefined;
}

export function vouchesFor(refilling: PendingRefill | undefined, roster: Roster, workspace: Workspace): boolean {
  if (!refilling) return true;
  const mayHold = (node: Fingerprint): boolean => roster.mayRead(node, workspace);
  const isKnown = refilling.isRosterCurrent || (!isSystemLog(workspace) && Boolean(refilling.witnesses?.some(mayHold)));
  return isKnown && !refilling.awaited.some(mayHold);
}

/** Whether hearing all that this peer has would change anything. */
export function isListeningFor({ refillingSince, refill }: RefillState, peer: Fingerprint): boolean {
  return refillingSince !== null || refill.givenUp.includes(peer);
}

/** This node now holds all that the peer had. `knewUs` is false for a peer that has joined since the loss. */
export function afterHearing(state: RefillState, topology: Topology, peer: Fingerprint, knewUs: boolean): RefillState {
  const { heard, isRosterCurrent, isBlind, witnesses = [] } = state.refill;
  const givenUp = state.refill.givenUp.filter((node) => node !== peer);
  const refill = { ...state.refill, heard: [...new Set([...heard, peer])], givenUp };
  if (needsLink(topology)) refill.isRosterCurrent = isRosterCurrent || topology.links.includes(peer);
  // A node that knew no members learns only of some workspaces from a narrow one. The others may have more members.
  else if (knewUs && isBlind && topology.roster.workspacesOf(peer))
    refill.witnesses = [...new Set([...witnesses, peer])];
  else refill.isRosterCurrent = isRosterCurrent || knewUs;
  const next = { ...state, refill };
  return pendingRefillOf(next, topology) ? next : ended(givenUp);
}

/** A peer has shown that this node once had writes which it now lacks, as after an old copy was put in its place. */
export function afterLoss(state: RefillState, topology: Topology, seenBy: Fingerprint): RefillState {
  // A member that returns after it was given up on shows only the loss that is known already.
  if (isListeningFor(state, seenBy) || possibleCallers(topology).length === 0) return state;
  return { refillingSince: topology.nowMs, refill: { heard: [], givenUp: [], isRosterCurrent: !needsLink(topology) } };
}

export function afterGivingUp(state: RefillState, topology: Topology): RefillState {
  return state.refillingSince === null ? state : ended(pendingRefillOf(state, topology)?.awaited ?? []);
}

function ended(givenUp: Fingerprint[]): RefillState {
  return { refillingSince: null, refill: { heard: [], givenUp, isRosterCurrent: false } };
}

const NAMES_SHOWN = 5;

/** For a sentence that starts with the node: "The hub lost…". */
export function describeWait(names: readonly string[]): string {
  const more = names.length > NAMES_SHOWN ? " and others" : "";
  const whom =
    names.length > 0 ? names.slice(0, NAMES_SHOWN).join(", ") + more : "a member that knew it and may read everything";
  return `has lost data, and waits to hear from ${whom}`;
}

/** Why a fresh read cannot count on `node`. */
export function stillRefilling(node: string, refilling: PendingRefill, roster: Roster): FleetmemError {
  const names = refilling.awaited.map((member) => roster.nameOf(member));
  const hint = tryLater(
    "Run `fleetmem sync` on each of those. If they will not return, run `fleetmem reseed --give-up` on the node that waits.",
  );
  return new FleetmemError("peer_unreachable", `${node} ${describeWait(names)}.`, hint, { reason: "refilling" });
}
