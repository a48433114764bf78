import type { Uses } from "../../call/parts.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { type Fingerprint, foldName, shortId } from "../../names.js";
import type { Grant, Revocation } from "../../roster/grant.js";
import type { Member, Roster } from "../../roster/roster.js";
import { membersSeenBy } from "../../roster/visibility.js";
import { refuseRelayHome } from "../../store/relay-marker.js";
import { type Settings, setting } from "../../store/settings.js";

export type RosterAdminParts = Uses<
  "clock" | "home" | "hostName" | "invites" | "key" | "membership" | "random" | "store"
>;

/** The member that a name, or the start of a fingerprint, stands for. An error names only those that `viewer` may list. */
export function findMember(roster: Roster, typed: string, viewer: Fingerprint): Member {
  const wanted = foldName(typed);
  const members = roster.members();
  const named = members.filter(({ name }) => name === wanted);
  const byKey = members.filter(
    ({ fingerprint }) => wanted.length >= LIMITS.idPrefixChars && fingerprint.startsWith(wanted),
  );
  const [match, other] =
    [named.filter((member) => member.admitted), named, byKey].find((found) => found.length > 0) ?? [];
  if (match && !other) return match;
  const known = membersSeenBy(roster, viewer)
    .map(({ name, fingerprint }) => `${name} (${shortId(fingerprint)})`)
    .slice(0, 20)
    .join(", ");
  throw new FleetmemError(
    other ? "invalid_input" : "not_found",
    `"${typed}" names ${other ? "several nodes" : "no node"} in the roster.`,
    `Give one of: ${known}.`,
  );
}

/** What letting nodes in and shutting them out needs of a node, whatever it stores its roster in. */
export interface RosterAdmin extends Uses<"key" | "clock" | "random" | "hostName" | "invites"> {
  roster(): Promise<Roster>;
  /** Signs a grant or revocation into the roster. */
  enter(content: Grant | Revocation): Promise<void>;
  served(): Promise<Settings["served"]>;
}

/** A home that `store copy` has moved keeps its old database, whose roster no edge reads. */
export function refuseMovedHome({ store, home }: Uses<"home" | "store">): void {
  if (!store.db.memory) refuseRelayHome(home);
}

export function rosterAdminOf(parts: RosterAdminParts): RosterAdmin {
  refuseMovedHome(parts);
  return {
    ...parts,
    roster: async () => parts.membership.roster(),
    enter: async (content) => parts.membership.enter(content),
    served: async () => setting(parts.store, "served"),
  };
}

export async function requireAdmin(admin: RosterAdmin, what: string): Promise<Roster> {
  const { key } = admin;
  const roster = await admin.roster();
  if (roster.isAdmin(key.fingerprint) && roster.isAdmitted(key.fingerprint)) return roster;
  throw new FleetmemError(
    "forbidden",
    `Only an admin node can ${what}.`,
    `Run it on an admin, such as the founder, ${roster.nameOf(roster.fleet)}.`,
  );
}
