import { FleetmemError } from "../../errors.js";
import { isBodyOf, lacksBody } from "../../log/body.js";
import { isWellSigned, type Parcel } from "../../log/frame.js";
import { type Fingerprint, isSystemLog, shortId, type Workspace } from "../../names.js";
import type { Roster } from "../../roster/roster.js";
import { fromWire, type WireParcel } from "./messages.js";

const DAMAGE_HINT = "Run `fleetmem verify` on the node that sent it, and `fleetmem reseed` there if it finds damage.";

export function damaged(workspace: Workspace, cause: string): FleetmemError {
  return new FleetmemError("verify_failed", `Sync of "${workspace}" has stopped: ${cause}.`, DAMAGE_HINT);
}

/** Why a frame may not enter the workspace's log, if there is a reason. Being unreadable to this release is none. */
export function objectionTo(
  { frame, bodies }: Parcel,
  workspace: Workspace,
  roster: Roster,
  isSigned = isWellSigned(frame),
): FleetmemError | undefined {
  const name = `frame ${shortId(frame.id)}`;
  if (frame.workspace !== workspace) return damaged(workspace, `${name} belongs to another workspace`);
  if (!isSigned) return damaged(workspace, `${name} fails its signature`);
  if (frame.header) {
    const { changes } = frame.header;
    if (bodies.some((body, index) => body && !isBodyOf(changes[index], body))) {
      return damaged(workspace, `a body of ${name} fails its hash`);
    }
    // Roster bodies are never erased. Accepting one without would let a relay blank a revocation.
    if (isSystemLog(workspace) && lacksBody({ frame, bodies })) {
      return damaged(workspace, `${name} came without its body`);
    }
  }
  if (roster.covers(frame)) return undefined;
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

export function revoked(roster: Roster, node: Fingerprint, from = "the fleet"): FleetmemError {
  const message = `The node ${roster.nameOf(node)} has been revoked from ${from}.`;
  return new FleetmemError("forbidden", message, `A revoked key never returns. ${NEW_HOME}`);
}

export const NEW_HOME = "Join from a new home, and move memories with `fleetmem export` and `fleetmem import`.";
