import type { Clock, Random } from "../../clock.js";
import type { NodeKey } from "../../log/keys.js";
import type { FrameLog } from "../../log/port.js";
import type { Fingerprint, Workspace } from "../../names.js";
import type { Software } from "../../release.js";
import type { InviteBook } from "../../roster/invite.js";
import type { Roster } from "../../roster/roster.js";
import type { Visitor } from "../peers/links.js";
import type { Mesh } from "../protocol/mesh.js";
import type { Mark, PeerState, Request, Response } from "../protocol/messages.js";
import type { PeerPair } from "../protocol/receiving.js";
import type { PendingRefill } from "../protocol/refill.js";
import type { Turn } from "./scheduler.js";

/** Each challenge is for one peer, lives a short time, and can be spent once. */
export interface Challenges {
  issue(peer: Fingerprint): Promise<string>;
  spend(peer: Fingerprint, challenge: string): Promise<boolean>;
}

/** Who has called this node, and how far each had read. */
export interface PeerActivity {
  /** It does not wait for the note to be saved. */
  note(peer: Fingerprint, read: readonly Mark[], software?: Software): Promise<void>;
  visitors(): Promise<Visitor[]>;
}

/** This node's recovery from a loss of data, by the rules of protocol/refill.ts. */
export interface Refill {
  /** What this node still waits for, if it is being refilled. */
  pending(): Promise<PendingRefill | undefined>;
  /** Whether `heard` would be news. Always true while the node is being refilled. */
  isListeningFor(peer: Fingerprint): Promise<boolean>;
  /** This node now holds all that the peer shares. `knewUs` says that the peer had read an earlier history of it. */
  heard(peer: Fingerprint, knewUs: boolean): Promise<void>;
}

/** All that answering peers needs of a node, whatever it stores its logs in. */
export interface Host {
  key: NodeKey;
  clock: Clock;
  random: Random;
  log: FrameLog;
  challenges: Challenges;
  invites: InviteBook;
  activity: PeerActivity;
  refill: Refill;
  /** For a node that may also dial. */
  mesh?: Mesh;
  roster(): Promise<Roster>;
  peerState(): Promise<PeerState>;
  /** Catches up with this node's quorum, if it is in one. False if that failed. */
  catchUp(workspaces: readonly Workspace[]): Promise<boolean>;
  /** Votes, if this node is a voter that the request names, and passes it on to the others. */
  vote(peer: Fingerprint, roster: Roster, request: Request<"vote">): Promise<Response<"vote">>;
  /** Whether storing anything would mean a long wait just now. */
  isLocked?(): boolean;
}

/** One request, from a peer that the roster admits. */
export interface RequestContext {
  host: Host;
  peer: Fingerprint;
  roster: Roster;
  turn: Turn;
  /** Aborts if the peer hangs up. */
  signal: AbortSignal;
}

export function pairOf({ host, peer }: RequestContext): PeerPair {
  return { log: host.log, self: host.key.fingerprint, peer, mesh: host.mesh };
}
