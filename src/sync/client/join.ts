import { keepAlive } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import type { Workspace } from "../../names.js";
import type { Invite } from "../../roster/invite.js";
import { Roster } from "../../roster/roster.js";
import type { RefillParts } from "../peers/local-refill.js";
import { checkGrants } from "../protocol/admission.js";
import { isRefusal, toWire } from "../protocol/messages.js";
import { parseAddress } from "../transports/address.js";
import { impostor } from "../transports/transport.js";
import { callPeer } from "./calls.js";
import { Channel, type Dialer } from "./channel.js";

export type JoinParts = Dialer & RefillParts;

function inAnotherFleet(): FleetmemError {
  return new FleetmemError(
    "invalid_input",
    "This node already belongs to a fleet with other nodes, and the invite is from outside it.",
    "Join from another home with --home. If the invite is from a fleet that `fleetmem refound` made of this one, add --new-fleet.",
  );
}

export interface JoinOptions {
  name: string;
  keepLocal: readonly Workspace[];
  /** Leaves the present fleet, if the invite is from another. */
  newFleet: boolean;
}

/** Only a node of the same fleet accepts this node's grants. Its own roster may be too old to say, if it was cut off. */
async function isOfFleet(channel: Channel, own: Roster, { key }: JoinParts): Promise<boolean> {
  const grants = own.chainOf(key.fingerprint).map(toWire);
  return grants.length > 0 && !isRefusal(await channel.call({ type: "introduce", grants, beforeJoin: true }));
}

/** Redeems an invite: takes the fleet's roster and links to the inviter. Nothing changes here unless it succeeds. */
export async function joinFleet(
  parts: JoinParts,
  invite: Invite,
  { name, keepLocal, newFleet }: JoinOptions,
): Promise<void> {
  const { key, membership, clock } = parts;
  if (invite.fingerprint === key.fingerprint) {
    throw new FleetmemError(
      "invalid_input",
      "This node issued that invite.",
      "Run `fleetmem join` on the other machine, or with another --home.",
    );
  }
  const own = membership.roster();
  const mustStay = !newFleet && own.members().some((member) => member.fingerprint !== key.fingerprint);
  const { fingerprint } = invite;
  const address = parseAddress(invite.address).url;
  const channel = new Channel(parts, { address, fingerprint, transport: invite.pinned ? "pinned-tls" : null });
  try {
    const { transport } = await keepAlive(clock, channel.identify());
    // Checked before the invite is spent.
    const isStranger = mustStay && own.accessOf(fingerprint).length === 0;
    if (isStranger && !(await keepAlive(clock, isOfFleet(channel, own, parts)))) throw inAnotherFleet();
    const { fleet, grants } = await keepAlive(
      clock,
      callPeer(channel, parts, { type: "join", secret: invite.secret, name }),
    );
    if (mustStay && fleet !== own.fleet) throw inAnotherFleet();
    const { roster, parcels } = checkGrants(grants, new Roster(fleet));
    if (!roster.isAdmitted(key.fingerprint) || !roster.isAdmitted(fingerprint)) {
      throw impostor(channel.target, "its grants do not lead back to the fleet's founder");
    }
    parts.store.write(() => {
      if (newFleet && fleet !== own.fleet) parts.links.removeAll();
      membership.adopt(fleet, parcels, fingerprint, keepLocal);
      parts.links.pin({ address, fingerprint, transport });
    });
  } finally {
    channel.close();
  }
}
