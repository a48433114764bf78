import type { Roster } from "../fleet/roster.js";
import { isBodyOf } from "../log/body.js";
import { isWellSigned, type Parcel } from "../log/frame.js";
import { carriesBody } from "../log/header.js";
import { isSystemLog, type Workspace } from "../names.js";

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
  const changes = frame.header?.changes;
  if (changes && bodies.some((body, index) => body && !isBodyOf(changes[index], body))) {
    return "has a body that fails its hash";
  }
  if (isSystemLog(workspace) && changes?.some(({ action }, index) => carriesBody(action) && !bodies[index])) {
    return "has lost its grant or revocation";
  }
  if (!local && !roster.covers(frame)) return `was signed by ${roster.nameOf(frame.signer)}, whom no grant covers`;
  if (workspace === roster.log) roster.add(parcel);
  return undefined;
}
