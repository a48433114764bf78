import { LIMITS } from "../limits.js";
import type { Workspace } from "../names.js";
import { localWarnings } from "../state/local-notice.js";
import type { Call } from "./call.js";

/** Adds a `notice` to the result of a write that stays on this node though nobody chose so. */
export function withLocalNotice(call: Call, result: { workspaces?: Workspace[]; notice?: string }): object {
  // An import names the workspaces that it wrote to. Any other write has gone to the caller's.
  const written = result.workspaces ?? [call.workspaceIfAny() ?? []].flat();
  const warnings = localWarnings(call.parts.membership, written).slice(0, LIMITS.localNoticesShown);
  if (warnings.length === 0) return result;
  return { ...result, notice: [result.notice ?? [], warnings].flat().join("\n") };
}
