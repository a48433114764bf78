import * as z from "zod";
import { formatAge } from "../../../calendar.js";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { type FreshnessReport, reportFreshness } from "../../../call/freshness.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { FleetmemError } from "../../../errors.js";
import { type DecisionRecord, reportDecision } from "../../../features/decisions/decisions.js";
import { latestSessions } from "../../../features/episodes/sessions.js";
import { type ReadParts, reading } from "../../../features/guard/reading.js";
import type { Rechecks } from "../../../features/guard/rechecks.js";
import { type GuardReport, type ReadReport, readShape } from "../../../features/guard/shapes.js";
import { countListed } from "../../../features/memory/list.js";
import type { RecallParts } from "../../../features/recall/parts.js";
import type { ReportParts } from "../../../features/tasks/report.js";
import { LIMITS } from "../../../limits.js";
import type { Workspace } from "../../../names.js";
import type { Filters } from "../../../records/filters.js";
import type { RecordState } from "../../../records/model.js";
import { latestRefs } from "../../../records/newest.js";
import { Replacements } from "../../../records/replacements.js";
import { type Memory, memoryOf } from "../../../records/report.js";
import { recordsIn } from "../../../records/workspace-records.js";
import { freshnessOf } from "../../../sync/peers/freshness.js";
import { type Brief, type BriefItem, briefShape, fitBrief } from "../brief.js";
import { readMail } from "../brief-mail.js";
import { chooseMemories } from "../brief-memories.js";
import { findOnNode, preflightShape, refuseRepository, repositoryFields } from "./preflight.js";

type Parts = ReadParts & RecallParts & ReportParts & { rechecks: Rechecks };

/** How many of each a brief considers, before its budget. */
const MOST = { documents: 50, decisions: 10, pinned: 100, memories: 20, sessions: 3 };
/** A copy that caught up less than this long ago is current, as far as a session can tell. */
const CURRENT_SEC = 60;

type Part = { items: BriefItem[]; omitted: number };
type State = Pick<Brief, "documents" | "decisions">;

function latest(
  { store, records }: Uses<"records" | "store">,
  log: number,
  filters: Filters,
  limit: number,
  nowMs: number,
): RecordState[] {
  return latestRefs(store, log, filters, limit, nowMs).flatMap((ref) => records.load(ref) ?? []);
}

function itemOf(record: RecordState, replacements: Replacements): BriefItem {
  const { id, version, subject, text, updatedBy, at, changedAt, conflicts } = memoryOf(record, replacements) as Memory;
  const name = conflicts.length > 0 ? `${subject} [in conflict]` : subject;
  return { id, version, name, text, agent: updatedBy, at, changedAt };
}

/** The agent's own documents come first, and a decision that was superseded is left out. */
function readState(call: Call<Parts>, workspace: Workspace, nowMs: number): State {
  const { parts } = call;
  const log = parts.records.logOf(workspace) ?? 0;
  const replacements = new Replacements(parts.store, nowMs);
  const isOwn = (record: RecordState): number => Number(record.shown?.owner === call.agentIfAny());
  const documents = latest(parts, log, { kind: "document" }, MOST.documents, nowMs);
  const decisions = latest(parts, log, { kind: "decision" }, MOST.decisions, nowMs);
  const standing = decisions.flatMap((record) =>
    reportDecision(recordsIn(call.parts, workspace), record as DecisionRecord)
      .filter(({ supersededBy }) => supersededBy === null)
      .map(({ label }) => ({ ...itemOf(record, replacements), name: label })),
  );
  return {
    documents: documents.sort((a, b) => isOwn(b) - isOwn(a)).map((record) => itemOf(record, replacements)),
    decisions: standing,
  };
}

function readMemories(parts: Parts, workspaces: readonly [Workspace, ...Workspace[]], atHand: string, nowMs: number) {
  const { records, membership, store } = parts;
  const replacements = new Replacements(store, nowMs);
  const pins: Filters = { kind: "memory", pinned: true, current: true };
  const count = (logs: number[], filters: Filters): number =>
    logs.reduce((sum, log) => sum + countListed(parts, log, filters, nowMs), 0);
  const logs = records.logsOf(workspaces);
  const pinned = logs
    .flatMap((log) => latest(parts, log, pins, MOST.pinned, nowMs))
    .filter((record) => !replacements.isReplaced(record))
    .map((record) => itemOf(record, replacements));
  const [memories, personal] = [false, true].map((isPersonal) => {
    const own = records.logsOf(workspaces.filter((name) => membership.isPersonal(name) === isPersonal));
    const items = chooseMemories(parts, own, { project: workspaces[0], atHand, count: MOST.memories, nowMs }).map(
      ({ record, newer }): BriefItem => ({ ...itemOf(record, replacements), ...(newer && { newer }) }),
    );
    const all = count(own, { kind: "memory", episodes: false }) - count(own, pins);
    return { items, omitted: Math.max(all - items.length, 0) };
  }) as [Part, Part];
  const omitted = { pinned: count(logs, pins) - pinned.length, memories: memories.omitted, personal: personal.omitted };
  return { pinned, memories: memories.items, personal: personal.items, omitted };
}

/** State and decisions are a fresh read. Where the guard withholds them, the brief goes on without. */
async function guardedState(call: Call<Parts>, workspace: Workspace, purpose = "brief"): Promise<State & ReadReport> {
  try {
    const options = { fresh: !call.caller.local, purpose };
    return await reading(call, [workspace], options, (nowMs) => readState(call, workspace, nowMs));
  } catch (error) {
    if (!(error instanceof FleetmemError && error.details.guard)) throw error;
    const freshness = reportFreshness(freshnessOf(call.parts, [workspace]));
    return { documents: [], decisions: [], freshness, guard: error.details.guard as GuardReport };
  }
}

function ageCaveat({ stalenessSec, needsReseed }: FreshnessReport, isOffline: boolean): string[] {
  if (!isOffline && !needsReseed && stalenessSec !== null && stalenessSec < CURRENT_SEC) return [];
  const age = stalenessSec === null ? "of unknown age" : `${formatAge(stalenessSec)} old`;
  const reseed = needsReseed ? " It may lack changes, forgets among them, until it reseeds." : "";
  return [
    `${isOffline ? "Offline: what" : "What"} follows is from a local copy that is ${age}, and may be stale.${reseed}`,
  ];
}

function caveatsOf({ guard, freshness, notice }: ReadReport): string[] {
  const isOffline = guard !== undefined && guard.verdict !== "PEER_AVAILABLE";
  const withheld =
    guard?.verdict === "USE_STALE_FALLBACK" ? "" : "Shared state and decisions are withheld by the guard. ";
  return [
    ...(isOffline ? [withheld + guard.directive] : []),
    ...ageCaveat(freshness, isOffline),
    ...(notice ? [notice] : []),
  ];
}

export const brief = operation({
  summary: "What an agent should know as a session starts: open loops, the last sessions, shared state and memories",
  access: "read",
  input: z.strictObject({
    ...repositoryFields,
    budget: fields
      .limit(LIMITS.briefTokens, LIMITS.briefTokensMost)
      .refine((tokens) => tokens >= LIMITS.briefTokensLeast, { error: `cannot be under ${LIMITS.briefTokensLeast}` })
      .describe("In tokens"),
    purpose: fields.readFields.purpose,
    also: fields.also,
    personal: z.string().optional().describe("The workspace of the user's own memories and past sessions"),
  }),
  output: () => z.object({ ...preflightShape(), ...briefShape(), ...readShape() }),
  async run(call: Call<Parts>, input) {
    refuseRepository(input);
    const { parts } = call;
    const workspaces = call.workspaces([input.also ?? [], input.personal ?? []].flat());
    const [workspace] = workspaces;
    const state = await guardedState(call, workspace, input.purpose);
    // The catch-up may have shown that earlier reads diverged, and those lead the preflight.
    if (!call.origin.replay) await parts.rechecks.runDue();
    return parts.store.read(() => {
      const nowMs = parts.clock.now();
      const log = parts.records.logOf(workspace) ?? 0;
      const sessions = latestSessions(parts, workspaces, MOST.sessions, nowMs);
      const { omitted: counts, ...memories } = readMemories(parts, workspaces, sessions[0]?.summary ?? "", nowMs);
      const { omitted: unshown, ...mail } = readMail(call, workspace, nowMs);
      const omitted = {
        ...unshown,
        documents: countListed(parts, log, { kind: "document" }, nowMs) - state.documents.length,
        decisions: countListed(parts, log, { kind: "decision" }, nowMs) - state.decisions.length,
        sessions: 0,
        ...counts,
      };
      const found = findOnNode(call, LIMITS.preflightShown);
      const whole = {
        ...found,
        ...state,
        ...memories,
        ...mail,
        sessions,
        omitted,
        caveats: caveatsOf(state),
        budget: input.budget,
      };
      return { ...whole, ...fitBrief(whole) };
    });
  },
});
