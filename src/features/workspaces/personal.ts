import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { readProjects } from "../../call/projects/projects.js";
import { foldName, type Workspace, workspaceName } from "../../names.js";

const USUAL = "personal";

/** The one that is named, else the one in use, else the first name that is neither the fleet's nor a project's. */
export function personalWorkspace(
  { membership, home }: Uses<"home" | "membership">,
  given: string | undefined,
): Workspace {
  if (given !== undefined) return workspaceName(given);
  if (membership.isPersonal(workspaceName(USUAL))) return workspaceName(USUAL);
  const [inUse] = membership.personalWorkspaces();
  if (inUse) return inUse;
  for (let number = 1; ; number++) {
    const name = workspaceName(number === 1 ? USUAL : `${USUAL}-${number}`);
    const isProject = readProjects(home).some(({ workspace }) => foldName(workspace) === name);
    if (!isProject && !membership.isInFleet(name)) return name;
  }
}

export const workspacePersonal = operation({
  summary: "Make a workspace personal, so that it never leaves its owner's machines",
  access: "admin",
  input: z.strictObject({
    name: z.string().optional().describe('Default: "personal", or another name if the fleet shares that one'),
    dryRun: fields.flag.optional().describe("Only say which it would be"),
  }),
  output: () =>
    z.object({
      name: z.string(),
      hadRecords: z.literal(true).optional().describe("Set where it was in use, and not personal"),
    }),
  async run({ parts, caller }: Call<Uses<"frames" | "home" | "membership" | "replication">>, input) {
    const { membership } = parts;
    const chosen = (): Workspace => personalWorkspace(parts, input.name);
    // The fleet may share the name, and this node not have heard yet.
    if (!caller.local && !membership.isPersonal(chosen())) await parts.replication.beforeRead();
    const name = chosen();
    const hadRecords = !membership.isPersonal(name) && Boolean(parts.frames.logOf(name)?.position);
    if (!input.dryRun) membership.keepPersonal(name);
    return { name: String(name), ...(hadRecords && { hadRecords }) };
  },
});
