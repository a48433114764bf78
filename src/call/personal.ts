import type { Workspace } from "../names.js";
import type { Call, Caller } from "./call.js";
import type { Uses } from "./parts.js";

/** The node's personal workspaces that the caller may use. */
export function personalWorkspacesOf(call: Call<Uses<"membership">>): Workspace[] {
  return call.parts.membership.personalWorkspaces().filter((workspace) => call.maySee(workspace));
}

/** The caller's workspace, then the personal ones, which hold its episodes. */
export function withPersonal(
  call: Call<Uses<"membership">>,
  also: readonly string[] = [],
): [Workspace, ...Workspace[]] {
  const workspaces = call.workspaces(also);
  return [...workspaces, ...personalWorkspacesOf(call).filter((name) => !workspaces.includes(name))];
}

export function withoutPersonal({ membership }: Uses<"membership">, caller: Caller): Caller {
  if (!caller.scope?.sparesPersonal) return caller;
  return { ...caller, scope: { ...caller.scope, spared: membership.personalWorkspaces() } };
}
