import { FleetmemError } from "../errors.js";
import { composeRosterEntry, includesAccess } from "../fleet/grant.js";
import { accessFrom, hashSecret } from "../fleet/invite.js";
import type { Roster } from "../fleet/roster.js";
import { KIND } from "../log/header.js";
import { type Fingerprint, nodeName } from "../names.js";
import { checkGrants } from "./admission.js";
import type { Host } from "./host.js";
import { type Request, type Response, toWire } from "./messages.js";

export function refuseCutOff(roster: Roster, node: Fingerprint): void {
  if (!roster.isCutOff(node)) return;
  throw new FleetmemError(
    "forbidden",
    `The node ${roster.nameOf(node)} has been revoked from the fleet.`,
    "A revoked key never returns. Join from a new home, and move memories with `fleetmem export` and `fleetmem import`.",
  );
}

/** Several homes on one machine share a host name, so later ones get a number. */
function uniqueName(roster: Roster, node: Fingerprint, wanted: string): string {
  const others = roster.members().filter((member) => member.fingerprint !== node && member.admitted);
  const taken = new Set(others.map((member) => member.name));
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted}-${number}`;
  return name;
}

/** Redeems an invite. Asking again with the same key issues nothing new. */
export async function answerJoin(host: Host, peer: Fingerprint, request: Request<"join">): Promise<Response<"join">> {
  const { key, random, clock } = host;
  const wanted = nodeName(request.name);
  const access = accessFrom(await host.invites.claim(hashSecret(request.secret), peer, clock.now()), peer);
  const roster = await host.roster();
  refuseCutOff(roster, key.fingerprint);
  if (!roster.accessOf(peer).some((held) => includesAccess(held, access))) {
    const grant = { ...access, node: peer, name: uniqueName(roster, peer, wanted) };
    const parcel = composeRosterEntry({ key, fleet: roster.fleet, random, nowMs: clock.now() }, grant);
    await host.log.append({ workspace: roster.log, parcels: [parcel] });
  }
  return { fleet: roster.fleet, grants: (await host.roster()).chainOf(peer, key.fingerprint).map(toWire) };
}

/** A dialer shows its chain of grants, so that a node with an old roster still knows it. */
export async function answerIntroduce(
  host: Host,
  peer: Fingerprint,
  request: Request<"introduce">,
): Promise<Response<"introduce">> {
  const { roster, parcels } = checkGrants(request.grants, await host.roster());
  refuseCutOff(roster, peer);
  const areGrants = parcels.every(({ frame }) => frame.header?.changes.every((change) => change.kind === KIND.grant));
  if (areGrants && roster.isAdmitted(peer)) {
    // Only its own chain: a caller cannot bring in grants that a revoked admin has signed since.
    const chain = new Set(roster.chainOf(peer));
    await host.log.append({ workspace: roster.log, parcels: parcels.filter((parcel) => chain.has(parcel)) });
  }
  return {};
}
