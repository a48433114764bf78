import * as z from "zod";
import { FleetmemError } from "../errors.js";
import { isSystemLog, type Workspace } from "../names.js";
import { Call } from "./call.js";
import * as fields from "./fields.js";
import { operation } from "./operation.js";

export interface WorkspaceReport {
  name: string;
  memories: number;
  conflicts: number;
  /** Two nodes hold the same records exactly when this matches. */
  digest: string;
  local: boolean;
}

export function workspaceReportSchema(): z.ZodType<WorkspaceReport> {
  return z.object({
    name: z.string(),
    memories: z.number(),
    conflicts: z.number(),
    digest: z.string(),
    local: z.boolean(),
  });
}

export function reportWorkspaces(call: Call): WorkspaceReport[] {
  const { frames, records, clock } = call.parts;
  return frames
    .logs()
    .filter(({ workspace }) => !isSystemLog(workspace) && call.maySee(workspace))
    .map(({ workspace, log, local }) => ({ name: workspace, ...records.tally(log, clock.now()), local: local === 1 }));
}

function setLocal({ parts }: Call, workspace: Workspace, local: boolean): void {
  parts.store.write(() => {
    if (!local && !parts.membership.isShareable(workspace)) {
      throw new FleetmemError(
        "forbidden",
        `This node's grant does not cover what "${workspace}" holds, so peers would refuse it.`,
        "Ask an admin for a wider invite, run `fleetmem join` with it, then try again.",
      );
    }
    parts.frames.setLocal(workspace, local);
  });
}

export const workspaceList = operation({
  summary: "List the workspaces on this node",
  access: "read",
  input: z.strictObject({}),
  output: () => z.object({ results: z.array(workspaceReportSchema()) }),
  async run(call) {
    if (!call.caller.local) await call.parts.replication.beforeRead();
    return { results: call.parts.store.read(() => reportWorkspaces(call)) };
  },
});

export const workspaceSet = operation({
  summary: "Change a workspace's settings",
  access: "admin",
  input: z.strictObject({
    name: z.string(),
    local: fields.flag.optional().describe("True keeps it on this node; false shares it"),
  }),
  output: () => z.object({ results: z.array(workspaceReportSchema()) }),
  run(outer, input) {
    const call = new Call(outer.parts, { ...outer.caller, workspace: input.name });
    const workspace = call.workspace();
    if (input.local !== undefined) setLocal(call, workspace, input.local);
    return { results: reportWorkspaces(call).filter(({ name }) => name === workspace) };
  },
});
