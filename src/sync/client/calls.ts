import { FleetmemError } from "../../errors.js";
import { shortId } from "../../names.js";
import type { RefillParts } from "../peers/local-refill.js";
import {
  errorOf,
  isRefusal,
  type Request,
  type RequestType,
  type Response,
  toWire,
  UNKNOWN_NODE,
} from "../protocol/messages.js";
import { type Target, tryLater } from "../transports/transport.js";
import type { Channel } from "./channel.js";

type OwnGrants = Pick<RefillParts, "key" | "membership">;

/** Sends a request. If the peer's roster is too old to know this node, it shows its grants and asks again. */
export async function callPeer<T extends RequestType>(
  channel: Channel,
  { membership, key }: OwnGrants,
  request: Request<T> & { type: T },
  holdMs?: number,
): Promise<Response<T>> {
  let response = await channel.call<T>(request, holdMs);
  if (isRefusal(response) && response.error.code === UNKNOWN_NODE) {
    const grants = membership.roster().chainOf(key.fingerprint).map(toWire);
    const introduced = await channel.call({ type: "introduce", grants });
    response = isRefusal(introduced) ? introduced : await channel.call<T>(request, holdMs);
  }
  if (!isRefusal(response)) return response;
  // The peer's own trouble is, to this node, a peer that cannot serve.
  if (["internal", "storage_failed"].includes(response.error.code)) {
    const { message, hint } = response.error;
    const cause = `Cannot reach ${channel.target.address}: it reports: ${message}`;
    throw new FleetmemError("peer_unreachable", cause, tryLater(`On that machine: ${hint}`));
  }
  throw errorOf(response.error);
}

/** Asks who answers at an address, and accepts only another node of this fleet. */
export async function identifyMember(channel: Channel, parts: OwnGrants): Promise<Target> {
  const { target } = channel;
  const found = await channel.identify().finally(() => channel.close());
  if (found.fingerprint === parts.key.fingerprint) {
    throw new FleetmemError("invalid_input", `${target.address} is this node itself.`, "Name only the other nodes.");
  }
  if (!parts.membership.roster().isAdmitted(found.fingerprint)) {
    throw new FleetmemError(
      "peer_identity_mismatch",
      `${target.address} has the key ${shortId(found.fingerprint)}, which is not in this fleet's roster.`,
      "Have that node join with `fleetmem invite` and `fleetmem join`. If it just did, run `fleetmem sync` here.",
    );
  }
  return { address: target.address, ...found };
}
