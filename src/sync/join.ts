import { keepAlive } from "../clock.js";
import { FleetmemError } from "../errors.js";
import type { Invite } from "../fleet/invite.js";
import type { Membership } from "../fleet/membership.js";
import { Roster } from "../fleet/roster.js";
import type { Workspace } from "../names.js";
import type { Store } from "../store/store.js";
import { parseAddress } from "./address.js";
import { checkGrants } from "./admission.js";
import { callPeer } from "./calls.js";
import { Channel, type Dialer } from "./channel.js";
import type { Links } from "./links.js";
import { impostor } from "./transport.js";

export interface JoinParts extends Dialer {
  store: Store;
  membership: Membership;
  links: Links;
}

function inAnotherFleet(): FleetmemError {
  return new FleetmemError(
    "invalid_input",
    "This node already belongs to a fleet with other nodes, and the invite is from outside it.",
    "Join from another home with --home. If the inviter is new to this fleet, run `fleetmem sync` first.",
  );
}

/** Redeems an invite: takes the fleet's roster and links to the inviter. Nothing changes here unless it succeeds. */
export async function joinFleet(
  parts: JoinParts,
  invite: Invite,
  name: string,
  keepLocal: readonly Workspace[],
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
  const hasCompany = own.members().some((member) => member.fingerprint !== key.fingerprint);
  // Checked before the invite is spent.
  if (hasCompany && own.accessOf(invite.fingerprint).length === 0) throw inAnotherFleet();

  const { fingerprint } = invite;
  const address = parseAddress(invite.address).url;
  const channel = new Channel(parts, { address, fingerprint, transport: invite.pinned ? "pinned-tls" : null });
  try {
    const { transport } = await keepAlive(clock, channel.identify());
    const { fleet, grants } = await keepAlive(
      clock,
      callPeer(channel, parts, { type: "join", secret: invite.secret, name }),
    );
    if (hasCompany && fleet !== own.fleet) throw inAnotherFleet();
    const { roster, parcels } = checkGrants(grants, new Roster(fleet));
    if (!roster.isAdmitted(key.fingerprint) || !roster.isAdmitted(fingerprint)) {
      throw impostor(channel.target, "its grants do not lead back to the fleet's founder");
    }
    parts.store.write(() => {
      membership.adopt(fleet, parcels, fingerprint, keepLocal);
      parts.links.pin({ address, fingerprint, transport });
    });
  } finally {
    channel.close();
  }
}
