import { distance } from "fastest-levenshtein";
import { isoTime } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { seenIn } from "../guard/difference.js";
import { type FreshRead, type GuardReport, judge, type Witness, witness } from "../guard/guard.js";
import { agentName, isSystemLog, type Workspace } from "../names.js";
import type { Filters } from "../records/filters.js";
import { localWarnings } from "../state/local-notice.js";
import { setting } from "../store/settings.js";
import { type Freshness, freshnessOf } from "../sync/freshness.js";
import { ownGaps } from "../sync/local-refill.js";
import { stillRefilling, vouchesFor } from "../sync/refill.js";
import { type AbsentOwner, absentOwnersIn, describeAbsence } from "./absent-owners.js";
import type { Call } from "./call.js";
import type { FilterInput } from "./fields.js";
import { parseMoment } from "./times.js";

export interface FreshnessReport {
  lastSyncAt: string | null;
  /** Null is infinite: there was no catch-up, or the clock has run backwards since. */
  stalenessSec: number | null;
  pending: number;
  needsReseed: boolean;
  /** Frames of these workspaces that this release cannot read, and whose changes the result therefore lacks. */
  unread: number;
}

/** What every read adds to its result. */
export interface ReadReport {
  freshness: FreshnessReport;
  /** What the result may lack, and why, in sentences. An empty workspace usually means a mistyped name. */
  notice?: string | undefined;
  /** On a fresh read. */
  guard?: GuardReport | undefined;
  /** On a fresh read of documents, if there are any. */
  absentOwners?: AbsentOwner[] | undefined;
}

type Workspaces = readonly [Workspace, ...Workspace[]];

export interface ReadOptions {
  fresh?: boolean | undefined;
  purpose?: string | undefined;
}

const NEAR_MATCHES = 3;

export function reportFreshness({
  lastSyncAt,
  stalenessSec,
  pending,
  needsReseed,
  unread,
}: Freshness): FreshnessReport {
  return {
    lastSyncAt: lastSyncAt === null ? null : isoTime(lastSyncAt),
    stalenessSec: Number.isFinite(stalenessSec) ? stalenessSec : null,
    pending,
    needsReseed,
    unread,
  };
}

function emptinessOf(call: Call, workspace: Workspace): string | undefined {
  const { frames, store } = call.parts;
  if (setting(store, "rebuilding")) return "The index is being rebuilt, so recall may miss records for now.";
  if (frames.logOf(workspace)?.position) return undefined;
  const near = frames
    .logs()
    .filter((row) => row.position > 0 && !isSystemLog(row.workspace) && call.maySee(row.workspace))
    .map(({ workspace: name }) => ({ name, edits: distance(name, workspace) }))
    .filter(
      ({ name, edits }) =>
        edits <= Math.max(2, workspace.length / 3) || name.includes(workspace) || workspace.includes(name),
    )
    .sort((a, b) => a.edits - b.edits)
    .slice(0, NEAR_MATCHES);
  const suggestion = near.length > 0 ? ` Did you mean ${near.map(({ name }) => `"${name}"`).join(" or ")}?` : "";
  return `The workspace "${workspace}" has no records on this node.${suggestion}`;
}

/** Says so if this node, or one that it dials, does not vouch for the workspaces while it is being refilled. */
function refillOf({ parts }: Call, workspaces: Workspaces): string | undefined {
  const waits = [
    { node: null, gaps: ownGaps(parts) },
    ...parts.links.all().map((link) => ({ node: link.fingerprint, gaps: link.remote?.refilling })),
  ];
  for (const { node, gaps } of waits) {
    if (!gaps || (!node && gaps.awaited.length === 0)) continue;
    const roster = parts.membership.roster();
    if (workspaces.every((name) => parts.frames.logOf(name)?.local || vouchesFor(gaps, roster, name))) continue;
    return stillRefilling(node ? roster.nameOf(node) : "This node", gaps, roster).message;
  }
  return undefined;
}

function unreadOf({ unread }: Freshness): string | undefined {
  const writes = unread === 1 ? "1 write" : `${unread} writes`;
  return unread > 0 ? `This may lack ${writes} that this release cannot read. Upgrade fleetmem here.` : undefined;
}

function noticeOf(...sentences: (string | undefined)[]): { notice?: string } {
  const notice = sentences.filter(Boolean).join(" ");
  return notice ? { notice } : {};
}

/** "Not found" is an answer too, and needs the same caveats. */
function explainingAbsence<Result>(caveats: (string | undefined)[], read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    const { notice } = noticeOf(...caveats);
    if (!notice || !(error instanceof FleetmemError) || error.code !== "not_found") throw error;
    throw extended(error, notice);
  }
}

function extended(error: FleetmemError, sentence: string, details: object = {}): FleetmemError {
  const hint = { text: error.hint, tool: error.toolHint };
  return new FleetmemError(error.code, `${error.message} ${sentence}`, hint, { ...error.details, ...details });
}

async function withAbsentOwners<Result extends ReadReport>(
  { parts }: Call,
  workspace: Workspace,
  result: Result,
): Promise<Result> {
  const absentOwners = await absentOwnersIn(parts, result, workspace);
  if (absentOwners.length === 0) return result;
  const absences = absentOwners.map((owner) => describeAbsence(owner, parts.clock.now()));
  return { ...result, absentOwners, ...noticeOf(result.notice, ...absences) };
}

function freshReadOf(call: Call, workspaces: Workspaces, purpose = ""): FreshRead {
  const { request } = call.origin;
  const agent = call.agentIfAny();
  // Only the names that decide what a read may see: a caller can hold more, such as a token.
  const { user, scope } = call.caller;
  const reader = { agent, workspace: workspaces[0], user, scope };
  return {
    agent,
    workspaces,
    purpose: purpose.trim() || (request?.operation ?? "read"),
    request: request && { ...request, caller: reader },
  };
}

/** Answers from the stale copy, and stores what it showed. That a record was not found is a stale answer too. */
async function fallBack<Result extends object>(
  { parts }: Call,
  freshRead: FreshRead,
  read: () => Result,
  oblige: (witnessed: Witness) => Promise<GuardReport>,
): Promise<Result & { guard: GuardReport }> {
  const { result, witnessed } = parts.store.read(() => {
    try {
      const found = read();
      return { result: found, witnessed: witness(parts, freshRead, found) };
    } catch (error) {
      if (!(error instanceof FleetmemError && error.code === "not_found")) throw error;
      return { result: error, witnessed: witness(parts, freshRead, {}) };
    }
  });
  const guard = await oblige(witnessed);
  if (!(result instanceof FleetmemError)) return { ...result, guard };
  throw extended(result, guard.directive, { guard });
}

/**
 * Every read goes through here: it catches up as far as the caller asked, runs `read` on one snapshot, and says how
 * stale the answer may be. A fresh read never falls back silently: the guard gives its verdict. To run a fallback
 * again it finds the records in the result by their `id`, at the top or in a list.
 */
export async function reading<Result extends object>(
  call: Call,
  workspaces: Workspaces,
  options: ReadOptions,
  read: (nowMs: number) => Result,
): Promise<Result & ReadReport> {
  const { parts, caller } = call;
  const { replay } = call.origin;
  const answer = (): Result & ReadReport =>
    parts.store.read(() => {
      const freshness = freshnessOf(parts, workspaces);
      const gaps = [...localWarnings(parts.membership, workspaces), refillOf(call, workspaces), unreadOf(freshness)];
      const result = explainingAbsence(gaps, () => read(replay?.atMs ?? parts.clock.now()));
      return {
        ...result,
        freshness: reportFreshness(freshness),
        ...noticeOf(emptinessOf(call, workspaces[0]), ...gaps),
      };
    });
  if (replay) {
    const result = answer();
    replay.seen.push(...seenIn(parts.records, result, workspaces[0]));
    return result;
  }
  if (!options.fresh) {
    if (!caller.local) await parts.replication.beforeRead();
    return answer();
  }
  if (caller.local) {
    throw new FleetmemError(
      "invalid_input",
      "A fresh read needs the network, and a local one stays off it.",
      "Drop --fresh or --local.",
    );
  }
  const freshRead = freshReadOf(call, workspaces, options.purpose);
  const { guard, oblige } = await judge(parts, freshRead, await parts.replication.catchUp(workspaces));
  if (oblige) return fallBack(call, freshRead, answer, oblige);
  return withAbsentOwners(call, workspaces[0], { ...answer(), guard });
}

/** A caller that is confined to a subject sees memories about it, and nothing else. */
export function filtersOf(call: Call, input: FilterInput, nowMs: number): Filters {
  return {
    about: input.about === undefined ? call.about : call.subject(input.about),
    by: input.by === undefined ? undefined : agentName(input.by),
    tags: input.tag?.length ? input.tag : undefined,
    kind: call.about === undefined ? input.kind : "memory",
    since: input.since === undefined ? undefined : parseMoment(input.since, nowMs, "start"),
    until: input.until === undefined ? undefined : parseMoment(input.until, nowMs, "end"),
    pinned: input.pinned || undefined,
  };
}
