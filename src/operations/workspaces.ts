import * as z from "zod";
import { FleetmemError } from "../errors.js";
import { KIND } from "../log/header.js";
import { agentName, isSystemLog, type Workspace } from "../names.js";
import {
  type Governance,
  type GovernanceChange,
  governanceOf,
  planGovernance,
  settingsOf,
} from "../state/governance.js";
import { Call } from "./call.js";
import * as fields from "./fields.js";
import { operation } from "./operation.js";
import { agents } from "./state-fields.js";
import { shelfOf, writeState } from "./state-frame.js";

export interface WorkspaceReport extends Governance {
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
    governor: z.string().nullable(),
    deciders: z.array(z.string()),
  });
}

export function reportWorkspaces(call: Call): WorkspaceReport[] {
  const { frames, records, clock } = call.parts;
  return frames
    .logs()
    .filter(({ workspace }) => !isSystemLog(workspace) && call.maySee(workspace))
    .map(({ workspace, log, local }) => ({
      name: workspace,
      ...records.tally(log, clock.now()),
      local: local === 1,
      ...governanceOf(shelfOf(call, workspace)),
    }));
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

async function setGovernance(
  call: Call,
  change: GovernanceChange,
  input: { session?: string | undefined; key?: string | undefined },
): Promise<void> {
  const author = call.author(input);
  const isUnset = !call.parts.store.read(() => settingsOf(shelfOf(call, author.workspace)));
  if (isUnset && change.governor === undefined && !change.deciders?.length) return;
  await writeState(call, {
    author,
    key: input.key,
    request: ["workspaceSet", change],
    recognises: ([first]) => first?.kind === KIND.settings,
    plan: (writing) => [...planGovernance(writing, change), ...(settingsOf(writing)?.heads ?? [])],
    saved: () => ({}),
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
    governor: z.string().optional().describe("The agent that may change any document, and resolves conflicts"),
    deciders: agents.optional().describe("Who records decisions, beside the governor; an empty list for anyone"),
    ...fields.writeFields,
  }),
  output: () => z.object({ results: z.array(workspaceReportSchema()) }),
  async run(outer, input) {
    const call = new Call(outer.parts, { ...outer.caller, workspace: input.name });
    const workspace = call.workspace();
    const governor = input.governor === undefined ? undefined : agentName(input.governor);
    const deciders = input.deciders?.map(agentName);
    const isGoverning = governor !== undefined || deciders !== undefined;
    // A call that lacks its identity changes nothing, and a workspace that is to stay here is never pushed.
    if (isGoverning) call.author(input);
    if (input.local !== undefined) setLocal(call, workspace, input.local);
    if (isGoverning) await setGovernance(call, { governor, deciders }, input);
    return { results: reportWorkspaces(call).filter(({ name }) => name === workspace) };
  },
});
