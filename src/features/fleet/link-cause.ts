import type { Fault } from "../../sync/protocol/messages.js";

/** By the words of the failure, since a peer of any release words its own refusals. The first that fits counts. */
const WORDINGS = {
  revoked: /has been revoked from the fleet/,
  cut_off: /is cut off from the fleet/,
  other_key: /its certificate holds another key|: it has the key |belong to different fleets|not in the peer's roster/,
  untrusted: /its certificate is not trusted/,
  other_certificate: /it now has a certificate from an authority/,
  not_a_peer: /as the --api port or another program would|does not speak fleetmem's protocol/,
  down: /^Cannot reach (?!.*: it reports:)/,
};

export const LINK_CAUSES = ["peer_revoked", ...(Object.keys(WORDINGS) as (keyof typeof WORDINGS)[])] as const;
export type LinkCause = (typeof LINK_CAUSES)[number];

/** Why a link fails, where that is known and decides the remedy. */
export function causeOf(error: Fault | null, isPeerRevoked: boolean): LinkCause | undefined {
  if (isPeerRevoked) return "peer_revoked";
  return error
    ? (Object.entries(WORDINGS).find(([, words]) => words.test(error.message))?.[0] as LinkCause)
    : undefined;
}
