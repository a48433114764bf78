import type { Parcel } from "../../../log/frame.js";
import { type CheckedLog, failedCheck } from "../../../roster/frame-check.js";
import type { Roster } from "../../../roster/roster.js";

const FAULTS = {
  workspace: "belongs to another workspace",
  signature: "fails its signature",
  bodyHash: "has a body that fails its hash",
  rosterBody: "has lost its grant or revocation",
};

/**
 * What is wrong with a frame of a log, to follow its name in a sentence. Give it the roster's own log first and in
 * order: a sound entry is added to `roster`.
 */
export function faultOfFrame(parcel: Parcel, log: CheckedLog, roster: Roster): string | undefined {
  const failed = failedCheck(parcel, log, roster);
  if (failed === "grant") return `was signed by ${roster.nameOf(parcel.frame.signer)}, whom no grant covers`;
  if (failed) return FAULTS[failed];
  if (log.workspace === roster.log) roster.add(parcel);
  return undefined;
}
