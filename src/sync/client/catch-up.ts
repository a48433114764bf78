import type { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { isSystemLog, type Workspace } from "../../names.js";
import { unreachable } from "../transports/transport.js";
import type { Round, RoundScope, WorkspaceOutcome } from "./exchange.js";
import type { LinkSession } from "./link-session.js";

/** Which workspaces to sync, and when to stop. */
export interface CatchUpGoal extends RoundScope {
  /** Whether a workspace needs no further round. By default, when both sides have everything. */
  isMet?: ((outcome: WorkspaceOutcome) => boolean) | undefined;
  /** Checked between rounds, so that a caller who has stopped waiting starts no more. */
  isAbandoned?: (() => boolean) | undefined;
}

export interface CatchUpResult {
  pushed: number;
  pulled: number;
  reseeded: boolean;
  last: Round;
  /** Workspaces that have stopped, and why. The others reached the goal. */
  faults: Map<Workspace, FleetmemError>;
}

function isInSync(outcome: WorkspaceOutcome): boolean {
  return outcome.isPulled && outcome.isPushed && !outcome.isFilling;
}

/** Runs rounds until the goal is met in every workspace of the scope that has not stopped. */
export async function catchUp(session: LinkSession, goal: CatchUpGoal): Promise<CatchUpResult> {
  const totals = { pushed: 0, pulled: 0, reseeded: false };
  const suspects = new Set<Workspace>();
  let hasAcknowledged = false;
  for (let stalled = 0, before = ""; stalled < LIMITS.stalledRounds && !goal.isAbandoned?.(); ) {
    const last = await session.round(goal);
    totals.pushed += last.pushed;
    totals.pulled += last.pulled;
    totals.reseeded ||= last.isReseeding ?? false;

    // A round that was shared with other callers may cover more than this goal.
    const outcomes = [...last.outcomes].filter(
      ([name]) => isSystemLog(name) || (goal.workspaces?.includes(name) ?? true),
    );
    const isRosterInSync = outcomes.every(
      ([name, outcome]) => !isSystemLog(name) || outcome.fault || isInSync(outcome),
    );
    const faults = new Map<Workspace, FleetmemError>();
    let isDone = !last.hasOthers && isRosterInSync;
    for (const [workspace, outcome] of outcomes) {
      // A fault counts only if it comes again once the roster is in sync: the missing grant may have been on its way.
      if (outcome.fault && suspects.has(workspace)) faults.set(workspace, outcome.fault);
      else if (outcome.fault || !(isSystemLog(workspace) || (goal.isMet ?? isInSync)(outcome))) isDone = false;
      if (outcome.fault && isRosterInSync) suspects.add(workspace);
    }
    // One more round tells the peer how far this node has read. Only one, or a busy peer would never let it end.
    if (isDone && goal.thorough && last.pulled > 0 && !hasAcknowledged) hasAcknowledged = true;
    else if (isDone) return { ...totals, last, faults };

    const after = JSON.stringify([totals, outcomes.map(([, { confirmed, read }]) => [confirmed, read])]);
    stalled = after === before && last.filled === 0 ? stalled + 1 : 0;
    before = after;
  }
  throw unreachable(
    session.address,
    goal.isAbandoned?.() ? "it did not answer in time" : "exchanges with it make no progress",
  );
}
