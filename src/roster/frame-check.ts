import { lacksBody, soundBodies } from "../log/body.js";
import { isWellSigned, type Parcel } from "../log/frame.js";
import { isSystemLog, type Workspace } from "../names.js";
import type { Roster } from "./roster.js";

export interface CheckedLog {
  workspace: Workspace;
  /** What never leaves a node needs no grant. */
  local?: boolean;
}

/**
 * The first check that a frame fails, if any. Sync asks before it stores a frame, and `verify` asks again afterwards.
 * A frame that this release cannot read fails none for that.
 */
export function failedCheck(
  parcel: Parcel,
  { workspace, local }: CheckedLog,
  roster: Roster,
  isSigned = isWellSigned(parcel.frame),
): "workspace" | "signature" | "bodyHash" | "rosterBody" | "grant" | undefined {
  const { frame, bodies } = parcel;
  if (frame.workspace !== workspace) return "workspace";
  if (!isSigned) return "signature";
  if (soundBodies(parcel).some((body, index) => !body && bodies[index])) return "bodyHash";
  // Roster bodies are never erased. Accepting one without would let a relay blank a revocation.
  if (isSystemLog(workspace) && lacksBody(parcel)) return "rosterBody";
  return local || roster.covers(frame) ? undefined : "grant";
}
