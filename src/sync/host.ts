import type { Clock, Random } from "../clock.js";
import type { InviteBook } from "../fleet/invite.js";
import type { Roster } from "../fleet/roster.js";
import type { NodeKey } from "../log/keys.js";
import type { FrameLog } from "../log/port.js";
import type { Fingerprint, Workspace } from "../names.js";
import type { Mesh } from "./mesh.js";
import type { Mark, Standing } from "./messages.js";

/** Each challenge is for one peer, lives a short time, and can be spent once. */
export interface Challenges {
  issue(peer: Fingerprint): Promise<string>;
  spend(peer: Fingerprint, challenge: string): Promise<boolean>;
}

/** All that answering peers needs of a node, whatever it stores its logs in. */
export interface Host {
  key: NodeKey;
  clock: Clock;
  random: Random;
  log: FrameLog;
  challenges: Challenges;
  invites: InviteBook;
  /** For a node that may also dial. */
  mesh?: Mesh;
  roster(): Promise<Roster>;
  standing(): Promise<Standing>;
  /** Catches up with this node's quorum, if it is in one. False if that failed. */
  catchUp(workspaces: readonly Workspace[]): Promise<boolean>;
  /** A peer has called, and has read this far. `hasAll` says that this node now holds all that the peer shares. */
  visited(peer: Fingerprint, read: readonly Mark[], hasAll?: boolean): Promise<void>;
}
