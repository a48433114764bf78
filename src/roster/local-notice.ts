import type { Workspace } from "../names.js";
import { shellWord } from "../text.js";
import type { LocalReason, Membership } from "./membership.js";

export interface LocalNotice {
  reason: LocalReason;
  message: string;
  /** How to share it. */
  hint: string;
}

function setCommand(workspace: Workspace, flag: string): string {
  const name = shellWord(workspace);
  return `\`fleetmem workspace set ${name.startsWith("-") ? `${flag} -- ${name}` : `${name} ${flag}`}\``;
}

/** What every surface says of a workspace that stays on this node. Undefined if it is shared. */
export function localNoticeOf(membership: Membership, workspace: Workspace): LocalNotice | undefined {
  const reason = membership.whyLocal(workspace);
  if (!reason) return undefined;
  if (membership.isInVault(workspace)) {
    const message = `The workspace "${workspace}" syncs through a vault, and not through the fleet.`;
    return { reason, message, hint: "`fleetmem vault list` shows it." };
  }
  const start = `The workspace "${workspace}" is local, so it does not sync`;
  const share = setCommand(workspace, "--no-local");
  const keep = `To keep it here without this notice, run ${setCommand(workspace, "--local")}.`;
  if (reason === "personal") {
    return { reason, message: `${start}: it is personal.`, hint: "It is never shared with the fleet." };
  }
  if (reason === "chosen") {
    return { reason, message: `${start}: it was set to stay on this node.`, hint: `To share it, run ${share}.` };
  }
  if (reason === "outside_grant") {
    return {
      reason,
      message: `${start}: this node's grant does not cover it.`,
      hint: `To share it, run \`fleetmem join\` with a wider invite, then ${share}. ${keep}`,
    };
  }
  const cause = membership.localCause(workspace)
    ? "it was outside this node's grant. The grant covers it now, but nothing is shared unasked"
    : "it was set to stay on this node, or was once outside its grant";
  return { reason, message: `${start}: ${cause}.`, hint: `To share it, run ${share}. ${keep}` };
}

/** One line for each of these workspaces that is local though nobody chose so. */
export function localWarnings(membership: Membership, workspaces: readonly Workspace[]): string[] {
  return workspaces.flatMap((workspace) => {
    const notice = localNoticeOf(membership, workspace);
    const isChosen = notice?.reason === "chosen" || notice?.reason === "personal";
    return notice && !isChosen ? `${notice.message} ${notice.hint}` : [];
  });
}
