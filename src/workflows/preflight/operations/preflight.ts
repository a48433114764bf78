import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { FleetmemError } from "../../../errors.js";
import { findObligations } from "../../../features/guard/obligations.js";
import { isVisible, type ObligationReport, reportObligation } from "../../../features/guard/operations/obligations.js";
import type { Rechecks } from "../../../features/guard/rechecks.js";
import { LIMITS } from "../../../limits.js";
import { type Agent, shortId, type Workspace } from "../../../names.js";
import { setting } from "../../../store/settings.js";
import type { NodeFindings } from "../caller-side.js";
import { excerpt } from "../markers.js";
import { recordLoops } from "../open-loops.js";
import { combine, type Findings, findingsShape, NO_FINDINGS, type OpenLoop, renderPreflight } from "../report.js";
import { recordArtifacts, recordMarkers } from "../workspace.js";

type FindingParts = Uses<"clock" | "records" | "store">;
type Parts = FindingParts & { rechecks: Rechecks };

const CHANGES_NAMED = 3;

/** The caller's own process takes these out of the input, and scans the repository itself. */
export const repositoryFields = {
  dir: z.string().optional().describe("The repository to scan; default: the working directory. Not over HTTP"),
  author: z.string().optional().describe("Whose commits to list; default: git's user and the agent. Not over HTTP"),
};

export function refuseRepository(input: { dir?: string | undefined; author?: string | undefined }): void {
  if (input.dir === undefined && input.author === undefined) return;
  throw new FleetmemError(
    "forbidden",
    "A remote caller cannot scan a repository on the server.",
    "Leave out dir and author, or run `fleetmem preflight` beside the repository.",
  );
}

export function preflightShape() {
  return {
    ...findingsShape(),
    folders: z.array(z.string()).describe("The folders of a repository that hold notes"),
    limit: z.number(),
    text: z.string().describe("The same as Markdown"),
  };
}

function loopOf({ id, purpose, changes }: ObligationReport): OpenLoop {
  const named = changes.slice(0, CHANGES_NAMED).map(({ change, kind, name, id: record }) => {
    const what = kind === "memory" || name === null ? `${kind ?? "record"} ${shortId(record)}` : excerpt(name);
    return `${what} ${change}`;
  });
  const rest = changes.length > named.length ? `, and ${changes.length - named.length} more` : "";
  const summary = `A stale read for "${excerpt(purpose)}" has diverged: ${named.join(", ")}${rest}`;
  const next = `fleetmem obligations reconcile ${shortId(id)} --note TEXT`;
  return {
    kind: "obligation",
    ref: id,
    summary,
    next,
    nextTool: `read them again, then call reconcile with id ${shortId(id)}`,
  };
}

function findInWorkspace(
  { parts }: Call<FindingParts>,
  workspace: Workspace,
  agent: Agent | undefined,
  limit: number,
): Findings {
  const { store, records, clock } = parts;
  const log = records.logOf(workspace);
  if (log === undefined) return NO_FINDINGS;
  const reader = { store, records, workspace };
  const { markers, count } = recordMarkers(reader, log, limit, clock.now());
  return {
    openLoops: agent ? recordLoops(reader, agent, clock.now()) : [],
    artifacts: agent ? recordArtifacts(reader, agent) : [],
    markers,
    more: { ...NO_FINDINGS.more, markers: count - markers.length },
    warnings: [],
  };
}

/** The node's part of the preflight. Without a workspace it has only obligations. */
export function findOnNode(call: Call<FindingParts>, limit: number): NodeFindings {
  const { store } = call.parts;
  const agent = call.agentIfAny();
  const workspace = call.workspaceIfAny();
  return store.read(() => {
    const openLoops = findObligations(store, { agent: agent ?? null, workspace, state: "diverged" })
      .filter((obligation) => isVisible(call, obligation))
      .map((obligation) => loopOf(reportObligation(call, obligation, CHANGES_NAMED)));
    const found = workspace ? findInWorkspace(call, workspace, agent, limit) : NO_FINDINGS;
    return {
      ...combine({ ...NO_FINDINGS, openLoops }, found, limit),
      folders: setting(store, "preflight.folders"),
      limit,
    };
  });
}

export const preflight = operation({
  summary: "Before starting work: open loops, recent artifacts and responses that are owed. It uses no network",
  access: "read",
  input: z.strictObject({
    ...repositoryFields,
    limit: fields.count.optional().describe("Items a section; default: 50 in the lists and 5 in the text"),
  }),
  output: () => z.object(preflightShape()),
  async run(call: Call<Parts>, input) {
    refuseRepository(input);
    await call.parts.rechecks.runDue();
    const found = findOnNode(call, Math.min(input.limit || LIMITS.preflightListed, LIMITS.listResults));
    return { ...found, text: renderPreflight(found, "text", input.limit || undefined) };
  },
});
