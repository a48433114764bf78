import * as z from "zod";
import { formatAge } from "../../../calendar.js";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { type FreshnessReport, reportFreshness } from "../../../call/freshness.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { FleetmemError } from "../../../errors.js";
import { type DecisionRecord, reportDecision } from "../../../features/decisions/decisions.js";
import { type ReadParts, reading } from "../../../features/guard/reading.js";
import type { Rechecks } from "../../../features/guard/rechecks.js";
import { type GuardReport, type ReadReport, readShape } from "../../../features/guard/shapes.js";
import { countListed } from "../../../features/memory/list.js";
import { LIMITS } from "../../../limits.js";
import type { Workspace } from "../../../names.js";
import { conditionOf, type Filters } from "../../../records/filters.js";
import type { RecordState } from "../../../records/model.js";
import { newestFirst } from "../../../records/newest.js";
import { listingOf } from "../../../records/record.js";
import { Replacements } from "../../../records/replacements.js";
import { type Memory, memoryOf } from "../../../records/report.js";
import { recordsIn } from "../../../records/workspace-records.js";
import { freshnessOf } from "../../../sync/peers/freshness.js";
import { type Brief, type BriefItem, briefShape, fitBrief } from "../brief.js";
import { findOnNode, preflightShape, refuseRepository, repositoryFields } from "./preflight.js";

type Parts = ReadParts & { rechecks: Rechecks };

/** How many of each a brief considers, before its budget. */
const MOST = { documents: 50, decisions: 10, pinned: 100, memories: 20 };
/** A copy that caught up less than this long ago is current, as far as a session can tell. */
const CURRENT_SEC = 60;

type State = Pick<Brief, "documents" | "decisions">;

function latest(
  { store, records }: Uses<"records" | "store">,
  log: number,
  filters: Filters,
  limit: number,
  nowMs: number,
): RecordState[] {
  const { sql, values } = conditionOf(log, filters, nowMs);
  return newestFirst(nowMs, limit, (part, most) =>
    store
      .sql<{ ref: number }>(
        `SELECT r.ref FROM records r WHERE ${sql} AND ${part.sql} ORDER BY r.at DESC, r.born DESC LIMIT ?`,
      )
      .all(values, part.values, most),
  ).flatMap(({ ref }) => records.load(ref) ?? []);
}

/** The latest current memories, by when their text last changed. */
function currentMemories(
  parts: Uses<"records" | "store">,
  log: number,
  filters: Filters,
  limit: number,
  nowMs: number,
): RecordState[] {
  const { store, records } = parts;
  const { sql, values } = conditionOf(log, filters, nowMs);
  const revised = store
    .sql<{ ref: number }>(
      `SELECT r.ref FROM records r INDEXED BY records_changed WHERE ${sql} AND r.changed_at <= ?
       ORDER BY r.changed_at DESC, r.born DESC LIMIT ?`,
    )
    .all(values, nowMs + LIMITS.clockLeadMs, limit)
    .flatMap(({ ref }) => records.load(ref) ?? []);
  const all = latest(parts, log, filters, limit, nowMs).filter(
    ({ ref }) => !revised.some((other) => other.ref === ref),
  );
  const timeOf = (record: RecordState): number => listingOf(record)?.changedAt ?? listingOf(record)?.at ?? 0;
  for (const record of revised)
    all.splice(
      all.findLastIndex((other) => timeOf(other) >= timeOf(record) && timeOf(other) <= nowMs + LIMITS.clockLeadMs) + 1,
      0,
      record,
    );
  const replacements = new Replacements(store, nowMs);
  return all.filter((record) => !replacements.isReplaced(record)).slice(0, limit);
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
  summary: "What an agent should know as a session starts: the preflight, shared state, decisions and memories",
  access: "read",
  input: z.strictObject({
    ...repositoryFields,
    budget: fields
      .limit(LIMITS.briefTokens, LIMITS.briefTokensMost)
      .refine((tokens) => tokens >= LIMITS.briefTokensLeast, { error: `cannot be under ${LIMITS.briefTokensLeast}` })
      .describe("In tokens"),
    purpose: fields.readFields.purpose,
  }),
  output: () => z.object({ ...preflightShape(), ...briefShape(), ...readShape() }),
  async run(call: Call<Parts>, input) {
    refuseRepository(input);
    const { parts } = call;
    const workspace = call.workspace();
    const state = await guardedState(call, workspace, input.purpose);
    // The catch-up may have shown that earlier reads diverged, and those lead the preflight.
    if (!call.origin.replay) await parts.rechecks.runDue();
    return parts.store.read(() => {
      const nowMs = parts.clock.now();
      const log = parts.records.logOf(workspace) ?? 0;
      const pins: Filters = { kind: "memory", pinned: true, current: true };
      const replacements = new Replacements(parts.store, nowMs);
      const toItem = (record: RecordState): BriefItem => itemOf(record, replacements);
      const pinned = currentMemories(parts, log, pins, MOST.pinned, nowMs).map(toItem);
      const memories = currentMemories(
        parts,
        log,
        { kind: "memory", current: true },
        MOST.memories + pinned.length,
        nowMs,
      )
        .filter((record) => !pinned.some(({ id }) => id === record.id))
        .slice(0, MOST.memories)
        .map(toItem);
      const pinCount = countListed(parts, log, pins, nowMs);
      const omitted = {
        documents: countListed(parts, log, { kind: "document" }, nowMs) - state.documents.length,
        decisions: countListed(parts, log, { kind: "decision" }, nowMs) - state.decisions.length,
        pinned: pinCount - pinned.length,
        memories: Math.max(parts.records.tally(log, nowMs).memories - pinCount - memories.length, 0),
      };
      const found = findOnNode(call, LIMITS.preflightShown);
      const whole = { ...found, ...state, pinned, memories, omitted, caveats: caveatsOf(state), budget: input.budget };
      return { ...whole, ...fitBrief(whole) };
    });
  },
});
