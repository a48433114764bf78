import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { type Workspace, workspaceName } from "../../names.js";
import type { Membership } from "../../roster/membership.js";

const USUAL = "personal";

/** The one that is named, else the one in use, else the first name that the fleet does not share. */
export function personalWorkspace(membership: Membership, given: string | undefined): Workspace {
  if (given !== undefined) return workspaceName(given);
  if (membership.isPersonal(workspaceName(USUAL))) return workspaceName(USUAL);
  const [inUse] = membership.personalWorkspaces();
  if (inUse) return inUse;
  for (let number = 1; ; number++) {
    const name = workspaceName(number === 1 ? USUAL : `${USUAL}-${number}`);
    if (!membership.isInFleet(name)) return name;
  }
}

export const workspacePersonal = operation({
  summary: "Make a workspace personal, so that it never leaves its owner's machines",
  access: "admin",
  input: z.strictObject({
    name: z.string().optional().describe('Default: "personal", or another name if the fleet shares that one'),
    dryRun: fields.flag.optional().describe("Only say which it would be"),
  }),
  output: () => z.object({ name: z.string() }),
  async run({ parts, caller }: Call<Uses<"membership" | "replication">>, input) {
    const { membership } = parts;
    const chosen = (): Workspace => personalWorkspace(membership, input.name);
    // The fleet may share the name, and this node not have heard yet.
    if (!caller.local && !membership.isPersonal(chosen())) await parts.replication.beforeRead();
    const name = chosen();
    if (!input.dryRun) membership.keepPersonal(name);
    return { name: String(name) };
  },
});
