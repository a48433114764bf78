import { isSystemLog } from "../../names.js";
import { localNoticeOf } from "../../roster/local-notice.js";
import type { LagParts } from "../../sync/peers/freshness.js";
import { type Check, failed, passed } from "./check.js";

/** A local workspace fails only if the grant made it so, and nobody has since said that it should stay. */
export function checkLocalWorkspaces({ frames, membership }: LagParts): Check[] {
  return frames.logs().flatMap(({ workspace, local }) => {
    const notice = local && !isSystemLog(workspace) ? localNoticeOf(membership, workspace) : undefined;
    if (!notice) return [];
    const { reason, message, hint } = notice;
    const isUnasked = reason === "outside_grant" || membership.localCause(workspace) === "grant";
    return isUnasked ? failed("workspace", message, hint) : passed("workspace", `${message} ${hint}`);
  });
}
