import { FleetmemError } from "../../errors.js";
import { storable } from "../../log/body.js";
import type { Parcel } from "../../log/frame.js";
import { type Fingerprint, shortId, type Workspace } from "../../names.js";
import { failedCheck } from "../../roster/frame-check.js";
import type { Roster } from "../../roster/roster.js";
import { fromWire, type WireParcel } from "./messages.js";

const DAMAGE_HINT = "Run `fleetmem verify` on the node that sent it, and `fleetmem reseed` there if it finds damage.";

export function damaged(workspace: Workspace, cause: string): FleetmemError {
  return new FleetmemError("verify_failed", `Sync of "${workspace}" has stopped: ${cause}.`, DAMAGE_HINT);
}

/** Why a frame may not enter the workspace's log, if there is a reason. Give `isSigned` if it is known already. */
export function objectionTo(
  parcel: Parcel,
  workspace: Workspace,
  roster: Roster,
  isSigned?: boolean,
): FleetmemError | undefined {
  // Bodies beside a malformed header are dropped, not refused.
  const failed = failedCheck(storable(parcel), { workspace }, roster, isSigned);
  if (!failed) return undefined;
  const { frame } = parcel;
  const name = `frame ${shortId(frame.id)}`;
  const causes = {
    workspace: `${name} belongs to another workspace`,
    signature: `${name} fails its signature`,
    bodyHash: `a body of ${name} fails its hash`,
    rosterBody: `${name} came without its body`,
  };
  if (failed !== "grant") return damaged(workspace, causes[failed]);
  return new FleetmemError(
    "forbidden",
    `Sync of "${workspace}" has stopped: no grant lets ${roster.nameOf(frame.signer)} write ${name}.`,
    "Give that node a grant that covers it: `fleetmem invite` on an admin, then `fleetmem join` there.",
  );
}

/** Checks a chain of grants, each against those before it, on a copy of the roster. */
export function checkGrants(wire: readonly WireParcel[], known: Roster): { roster: Roster; parcels: Parcel[] } {
  const roster = known.copy();
  const parcels = wire.map((item) => {
    const parcel = fromWire(item);
    if (!parcel || objectionTo(parcel, roster.log, roster)) {
      throw new FleetmemError(
        "forbidden",
        "The two nodes belong to different fleets.",
        "Run `fleetmem invite` on one and `fleetmem join` on the other.",
      );
    }
    roster.add(parcel);
    return parcel;
  });
  return { roster, parcels };
}

export function refuseCutOff(roster: Roster, node: Fingerprint): void {
  if (!roster.isCutOff(node)) return;
  if (roster.isRevoked(node)) throw revoked(roster, node);
  throw new FleetmemError(
    "forbidden",
    `The node ${roster.nameOf(node)} is cut off from the fleet, because a node that let it in has been revoked.`,
    "To let it in again with its data, run `fleetmem invite --rejoin` on an admin, and `fleetmem join` in its home.",
  );
}

/** The same for a dialer, which is not the one that must start again. */
export function refuseToDial(roster: Roster, peer: Fingerprint): void {
  if (roster.isCutOff(peer) && roster.isRevoked(peer)) {
    const remove = `fleetmem link remove ${shortId(peer)}`;
    const hint = `Stop dialling it with \`${remove}\`. If it was the only link, \`fleetmem link add\` another member.`;
    throw new FleetmemError("forbidden", revoked(roster, peer).message, hint);
  }
  refuseCutOff(roster, peer);
}

export function revoked(roster: Roster, node: Fingerprint, from = "the fleet"): FleetmemError {
  const message = `The node ${roster.nameOf(node)} has been revoked from ${from}.`;
  return new FleetmemError("forbidden", message, `A revoked key never returns. ${NEW_HOME}`);
}

export const NEW_HOME = "Join from a new home, and move memories with `fleetmem export` and `fleetmem import`.";
