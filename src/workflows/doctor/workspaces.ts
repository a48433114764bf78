import type { Uses } from "../../call/parts.js";
import { localNoticeOf } from "../../roster/local-notice.js";
import { type Check, failed, passed } from "./check.js";

/** A local workspace fails only if the grant made it so, and nobody has since said that it should stay. */
export function checkLocalWorkspaces({ membership }: Uses<"membership">): Check[] {
  return membership.workspaces("local").flatMap((workspace) => {
    const notice = localNoticeOf(membership, workspace);
    if (!notice) return [];
    const { reason, message, hint } = notice;
    const isUnasked = reason === "outside_grant" || membership.localCause(workspace) === "grant";
    return isUnasked ? failed("workspace", message, hint) : passed("workspace", `${message} ${hint}`);
  });
}
