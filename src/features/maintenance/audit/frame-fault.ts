import { lacksBody, soundBodies } from "../../../log/body.js";
import { isWellSigned, type Parcel } from "../../../log/frame.js";
import { isSystemLog, type Workspace } from "../../../names.js";
import type { Roster } from "../../../roster/roster.js";

export interface CheckedLog {
  workspace: Workspace;
  /** What never leaves a node needs no grant. */
  local: boolean;
}

/**
 * What is wrong with a frame of a log, to follow its name in a sentence. Give it the roster's own log first and in
 * order: a sound entry is added to `roster`.
 */
export function faultOfFrame(parcel: Parcel, { workspace, local }: CheckedLog, roster: Roster): string | undefined {
  const { frame, bodies } = parcel;
  if (frame.workspace !== workspace) return "belongs to another workspace";
  if (!isWellSigned(frame)) return "fails its signature";
  if (soundBodies(parcel).some((body, index) => !body && bodies[index])) return "has a body that fails its hash";
  if (isSystemLog(workspace) && lacksBody(parcel)) return "has lost its grant or revocation";
  if (!local && !roster.covers(frame)) return `was signed by ${roster.nameOf(frame.signer)}, whom no grant covers`;
  if (workspace === roster.log) roster.add(parcel);
  return undefined;
}
