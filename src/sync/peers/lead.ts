import { LIMITS } from "../../limits.js";
import type { Fingerprint } from "../../names.js";
import type { Link } from "./links.js";
import type { RefillParts } from "./local-refill.js";
import { isInQuorum } from "./quorum.js";

// In a large mesh, one node acts as a hub for the others, whose links then only repair what it has missed. Nodes that
// disagree on which it is lose only time.

/** The lowest key of those that answer and share every workspace. It may be this node's own. A quorum has none. */
export function leadOf({ store, links, membership, key }: RefillParts): Fingerprint | undefined {
  const answering = links.answeringWith("lead");
  if (answering.length < LIMITS.linksForLead || isInQuorum(store)) return undefined;
  const roster = membership.roster();
  return [key.fingerprint, ...answering].sort().find((node) => roster.isAdmitted(node) && !roster.workspacesOf(node));
}

/** Whether the peer follows the same lead, so that this link need not hurry. It may know a lower key than we do. */
export function isServedBy(
  lead: Fingerprint,
  { fingerprint, remote }: Link,
  ownLinks: readonly Fingerprint[],
): boolean {
  if (fingerprint === lead || !remote?.capabilities?.includes("lead") || remote.quorum) return false;
  const { links } = remote;
  const knowsNoOther = links.every((node) => node >= lead || ownLinks.includes(node));
  return links.length >= LIMITS.linksForLead && links.includes(lead) && knowsNoOther;
}
