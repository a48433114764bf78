import type { Fingerprint } from "../names.js";
import { type Access, lists } from "./grant.js";
import type { Member, Roster } from "./roster.js";

/** The members as one node may list them. A narrow node sees only grants that reach its workspaces, and only that part of each. */
export function membersSeenBy(roster: Roster, viewer: Fingerprint): Member[] {
  const own = roster.workspacesOf(viewer);
  if (!own) return roster.members();
  const narrowed = (access: Access): Access[] => {
    const workspaces = own.filter((workspace) => lists(access.workspaces, workspace));
    return workspaces.length > 0 ? [{ ...access, workspaces }] : [];
  };
  return roster
    .members()
    .map((member) => (member.fingerprint === viewer ? member : { ...member, access: member.access.flatMap(narrowed) }))
    .filter(({ access }) => access.length > 0);
}
