import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { KIND } from "../../log/header.js";
import { type Fingerprint, nodeName, shortId } from "../../names.js";
import { type InviteTerms, includesAccess, isWithinAdmin, type Terms, termsOf } from "../../roster/grant.js";
import { hashSecret, usableTerms } from "../../roster/invite.js";
import type { Roster } from "../../roster/roster.js";
import { checkGrants, NEW_HOME, refuseCutOff, revoked } from "../protocol/admission.js";
import { type Request, type Response, toWire } from "../protocol/messages.js";
import type { Host } from "./host.js";

/** Several homes on one machine share a host name, so later ones get a number, or a part of their key if ephemeral. */
function uniqueName(roster: Roster, node: Fingerprint, wanted: string, { ephemeral }: Terms): string {
  const others = roster.members().filter((member) => member.fingerprint !== node && member.admitted);
  const taken = new Set(others.map((member) => member.name));
  const withEnd = (end: string | number): string => `${wanted.slice(0, LIMITS.nameChars - `-${end}`.length)}-${end}`;
  let name = ephemeral && taken.has(wanted) ? withEnd(shortId(node)) : wanted;
  for (let number = 2; taken.has(name); number++) name = withEnd(number);
  return name;
}

/** What the node had until it was cut off. */
function formerTerms(roster: Roster, node: Fingerprint): Terms[] {
  if (roster.accessOf(node).length > 0) {
    return roster.accessOf(node).flatMap((grant) => (roster.isCancelled(node, grant) ? [] : termsOf(grant)));
  }
  throw new FleetmemError(
    "forbidden",
    "The invite is only for nodes that were in the fleet before, and the hub does not know this one.",
    "Run `fleetmem invite` on the hub, without --rejoin.",
  );
}

/** The grants that the invite adds to what the node holds. Throws unless all of them would be in force. */
function grantsFor(roster: Roster, self: Fingerprint, node: Fingerprint, invite: InviteTerms): Terms[] {
  refuseCutOff(roster, self);
  if (roster.isRevoked(node)) throw revoked(roster, node);
  const offered = invite.rejoin ? formerTerms(roster, node) : [termsOf(invite)];
  const held = roster.isAdmitted(node) ? roster.accessOf(node) : [];
  const added = offered.filter(
    (terms) => !held.some((grant) => includesAccess(grant, terms) && (terms.ephemeral || !grant.ephemeral)),
  );
  if (added.some((terms) => roster.isCancelled(node, terms))) throw revoked(roster, node, "what the invite grants");
  if (added.some((terms) => !roster.mayGrant(self, terms))) {
    const message = `The invite would grant more than ${roster.nameOf(self)}, which made it, holds itself.`;
    throw new FleetmemError("forbidden", message, "Run `fleetmem invite` on an admin with a wider grant.");
  }
  // Its key can sign revocations under an old admin grant for ever, so it must not pass for a lesser node.
  if (held.length === 0 && roster.accessOf(node).some((grant) => grant.admin && !isWithinAdmin(added, grant))) {
    throw new FleetmemError(
      "forbidden",
      `The node ${roster.nameOf(node)} was an admin, and cannot come back as less than that.`,
      `Use \`fleetmem invite --rejoin\`, or narrow it this way: ${NEW_HOME}`,
    );
  }
  return added;
}

/** Redeems an invite. A refusal does not spend it, and asking again with the same key issues nothing new. */
export async function answerJoin(host: Host, peer: Fingerprint, request: Request<"join">): Promise<Response<"join">> {
  const { key, random, clock, invites } = host;
  const wanted = nodeName(request.name);
  const secretHash = hashSecret(request.secret);
  const invite = usableTerms(await invites.find(secretHash, peer), peer, clock.now());
  const roster = await host.roster();
  const added = grantsFor(roster, key.fingerprint, peer, invite);
  const nowMs = clock.now();
  usableTerms(await invites.claim(secretHash, peer, nowMs), peer, nowMs);
  const parcels = added.map((terms) => {
    const name = uniqueName(roster, peer, invite.rejoin ? roster.nameOf(peer) : wanted, terms);
    return roster.compose({ key, random, nowMs }, { ...terms, node: peer, name });
  });
  if (parcels.length > 0) await host.log.append({ workspace: roster.log, parcels });
  return { fleet: roster.fleet, grants: (await host.roster()).chainOf(peer, key.fingerprint).map(toWire) };
}

/** A dialer shows its chain of grants, so that a node with an old roster still knows it. */
export async function answerIntroduce(
  host: Host,
  peer: Fingerprint,
  request: Request<"introduce">,
): Promise<Response<"introduce">> {
  const { roster, parcels } = checkGrants(request.grants, await host.roster());
  // A node that is about to join only asks whether this is its own fleet.
  if (request.beforeJoin) return {};
  refuseCutOff(roster, peer);
  const areGrants = parcels.every(({ frame }) => frame.header?.changes.every((change) => change.kind === KIND.grant));
  if (areGrants && roster.isAdmitted(peer)) {
    // Only its own chain: a caller cannot bring in grants that a revoked admin has signed since.
    const chain = new Set(roster.chainOf(peer));
    await host.log.append({ workspace: roster.log, parcels: parcels.filter((parcel) => chain.has(parcel)) });
  }
  return {};
}
