import { formatAge } from "../../calendar.js";
import type { Call } from "../../call/call.js";
import { noticeOf, readLocalCopy, type Workspaces } from "../../call/freshness.js";
import type { Uses } from "../../call/parts.js";
import { reworded } from "../../call/wording.js";
import { FleetmemError } from "../../errors.js";
import type { Workspace } from "../../names.js";
import { type GuardParts, judge, type Witness, witness } from "./guard.js";
import type { FreshRead } from "./obligations.js";
import type { AbsentOwner, GuardReport, ReadReport } from "./shapes.js";

export interface ReadParts extends GuardParts, Uses<"replication"> {
  /** The owners of the documents in a result who have long been out of touch with the fleet. */
  absentOwnersIn(result: object, workspace: Workspace): Promise<AbsentOwner[]>;
}

export interface ReadOptions {
  fresh?: boolean | undefined;
  purpose?: string | undefined;
  /** Runs between the catch-up and the read, for what must be asked of other nodes about the records that came. */
  prepare?: () => Promise<void>;
}

async function withAbsentOwners<Result extends ReadReport>(
  { parts }: Call<ReadParts>,
  workspace: Workspace,
  result: Result,
): Promise<Result> {
  const absentOwners = await parts.absentOwnersIn(result, workspace);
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
  { parts }: Call<ReadParts>,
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
  throw reworded(result, `${result.message} ${guard.directive}`, { guard });
}

/**
 * Every read goes through here: it catches up as far as the caller asked, runs `read` on one snapshot, and says how
 * stale the answer may be. A fresh read never falls back silently: the guard gives its verdict. To run a fallback
 * again it finds the records in the result by their `id`, at the top or in a list.
 */
export async function reading<Result extends object>(
  call: Call<ReadParts>,
  workspaces: Workspaces,
  options: ReadOptions,
  read: (nowMs: number) => Result,
): Promise<Result & ReadReport> {
  const { parts, caller } = call;
  const { replay } = call.origin;
  const answer = (): Result & ReadReport => readLocalCopy(call, workspaces, read);
  if (replay) {
    const result = answer();
    replay.saw(result, workspaces[0]);
    return result;
  }
  if (!options.fresh) {
    if (!caller.local) await parts.replication.beforeRead();
    await options.prepare?.();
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
  await options.prepare?.();
  return withAbsentOwners(call, workspaces[0], { ...answer(), guard });
}

function describeAbsence({ agent, node, lastSeenAt }: AbsentOwner, nowMs: number): string {
  const age = formatAge((nowMs - Date.parse(lastSeenAt)) / 1000);
  return `The owner ${agent} may have changes that have not arrived: its node, ${node}, was last in touch ${age} ago.`;
}
