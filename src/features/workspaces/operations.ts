import * as z from "zod";
import { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { agents } from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import type { Infer } from "../../call/shapes.js";
import { type WriteParts, writeSteps } from "../../call/write.js";
import { agentName, isSystemLog } from "../../names.js";
import { recordsIn } from "../../records/workspace-records.js";
import { localNoticeOf } from "../../roster/local-notice.js";
import { LOCAL_REASONS } from "../../roster/membership.js";
import { type GovernanceChange, governanceOf, governanceShape, planGovernance, settingsOf } from "./governance.js";
import { SETTINGS } from "./kinds.js";

type Parts = WriteParts & Uses<"clock" | "membership">;

export function workspaceReportSchema() {
  return z.object({
    name: z.string(),
    memories: z.number(),
    conflicts: z.number(),
    /** Two nodes hold the same records exactly when this matches. */
    digest: z.string(),
    local: z.boolean(),
    /** Only for a local workspace. `hint` says how to share it. */
    whyLocal: z.object({ reason: z.enum(LOCAL_REASONS), message: z.string(), hint: z.string() }).optional(),
    ...governanceShape(),
  });
}

export type WorkspaceReport = Infer<typeof workspaceReportSchema>;

export function reportWorkspaces(
  call: Call<Uses<"clock" | "frames" | "membership" | "records" | "store">>,
  logs = call.parts.frames.logs(),
): WorkspaceReport[] {
  const { membership, records, clock } = call.parts;
  return logs
    .filter(({ workspace }) => !isSystemLog(workspace) && call.maySee(workspace))
    .map(({ workspace, log, local }) => ({
      name: workspace,
      ...records.tally(log, clock.now()),
      local: local === 1,
      ...(local === 1 && { whyLocal: localNoticeOf(membership, workspace) }),
      ...governanceOf(recordsIn(call.parts, workspace)),
    }));
}

/** Sharing a workspace also fetches what the fleet has of it. Returns what kept that from finishing. */
async function exchangeShared({ parts, caller }: Call<Uses<"replication">>): Promise<string[]> {
  const { failures } = caller.local ? { failures: [] } : await parts.replication.syncAll();
  return failures.map(({ message }) => `${message} The workspace is shared, and the next sync carries on.`);
}

async function setGovernance(
  call: Call<WriteParts>,
  change: GovernanceChange,
  input: { session?: string | undefined; key?: string | undefined },
): Promise<void> {
  const author = call.author(input);
  const isUnset = !call.parts.store.read(() => settingsOf(recordsIn(call.parts, author.workspace)));
  if (isUnset && change.governor === undefined && !change.deciders?.length) return;
  await writeSteps(call, {
    author,
    key: input.key,
    request: ["workspaceSet", change],
    recognises: ([first]) => first?.kind === SETTINGS,
    plan: (writing) => [...planGovernance(writing, change), ...(settingsOf(writing)?.heads ?? [])],
    saved: () => ({}),
  });
}

export const workspaceList = operation({
  summary: "List the workspaces on this node",
  access: "read",
  input: z.strictObject({}),
  output: () => z.object({ results: z.array(workspaceReportSchema()) }),
  async run(call: Call<Parts>) {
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
  output: () => z.object({ results: z.array(workspaceReportSchema()), warnings: z.array(z.string()).optional() }),
  async run(outer: Call<Parts>, input) {
    const call = new Call(outer.parts, { ...outer.caller, workspace: input.name });
    const workspace = call.workspace();
    const governor = input.governor === undefined ? undefined : agentName(input.governor);
    const deciders = input.deciders?.map(agentName);
    const isGoverning = governor !== undefined || deciders !== undefined;
    // A call that lacks its identity changes nothing, and a workspace that is to stay here is never pushed.
    if (isGoverning) call.author(input);
    const { frames, membership } = call.parts;
    const isOpening = input.local === false && frames.logOf(workspace)?.local === 1;
    if (input.local) membership.keepLocal(workspace, "chosen");
    else if (input.local === false) membership.share(workspace);
    const warnings = isOpening ? await exchangeShared(call) : [];
    if (isGoverning) await setGovernance(call, { governor, deciders }, input);
    const results = reportWorkspaces(call, [frames.logOf(workspace) ?? []].flat());
    return { results, ...(warnings.length > 0 && { warnings }) };
  },
});
