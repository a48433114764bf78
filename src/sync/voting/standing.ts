// When a voter counts, and how a set of voters agrees on its successor. These rules do no I/O.
import { formatAge } from "../../calendar.js";
import { LIMITS } from "../../limits.js";
import type { VoterSet } from "../../roster/grant.js";
import type { VoterState } from "../../store/settings.js";
import type { Ballot, Verdict } from "./ballots.js";

export function majorityOf(size: number): number {
  return Math.floor(size / 2) + 1;
}

/** How many of the others a voter must copy, so that one of them was in any majority. */
export function overlapOf(size: number): number {
  return Math.min(size - majorityOf(size) + 1, size - 1);
}

function isEnlisted({ enlisted, enlistedEarlier = [] }: VoterState, successor: string): boolean {
  return enlisted === successor || enlistedEarlier.includes(successor);
}

export function enlisting(state: VoterState, successor: string): VoterState {
  const earlier = [...(state.enlistedEarlier ?? []), ...(state.enlisted ? [state.enlisted] : [])];
  return { ...state, enlisted: successor, enlistedEarlier: earlier.slice(-LIMITS.enlistmentsKept) };
}

/** A member's state once it has seen that `set` is in force. */
export function entering(state: VoterState, set: VoterSet, nowMs: number): VoterState {
  const isIntact = state.unsureSince === undefined;
  if (state.set === set.id && isIntact) return state;
  if (state.next === set.id || (set.isEmpty && (isIntact || isEnlisted(state, set.id)))) return { set: set.id };
  // A clock that was set back starts the wait again, and does not stretch it.
  const { enlisted, enlistedEarlier, next } = state;
  return { enlisted, enlistedEarlier, next, unsureSince: Math.min(state.unsureSince ?? nowMs, nowMs) };
}

/** How long a voter that is unsure must still wait before it copies the others. */
export function waitLeftMs({ unsureSince = -Infinity }: VoterState, nowMs: number): number {
  return Math.max(unsureSince + LIMITS.taskLeaseMostMs - nowMs, 0);
}

/** Why a member counts for nothing, if it does. */
export function doubtOf(state: VoterState, nowMs: number): string | undefined {
  if (state.unsureSince === undefined) return undefined;
  const leftMs = waitLeftMs(state, nowMs);
  const when = leftMs > 0 ? `in ${formatAge(Math.ceil(leftMs / 1000))}` : "once it has heard from the others";
  return `is new or has lost data, and votes again ${when}`;
}

export const LOST_SINCE_ENLISTING = "has lost data since the change began";
export const SEALED = "has approved a change of voters that is not finished";

export interface Changed {
  state: VoterState;
  verdict: Verdict;
}

/** One decision by Paxos: were it a plain vote, three proposals could each get one voter, and none a majority. */
export function onSuccessor(state: VoterState, ballot: Ballot<"prepare" | "approve">): Changed {
  const { promised = 0, approved } = state;
  const { round } = ballot;
  if (round < promised) return { state, verdict: { says: "no", highest: promised } };
  if (ballot.ask === "approve") {
    const next = { ...state, promised: round, approved: { round, successor: ballot.successor } };
    return { state: next, verdict: { says: "yes" } };
  }
  // Only one proposer may be promised a round. Its own repeat merely costs it a try.
  if (round === promised) return { state, verdict: { says: "no", highest: promised } };
  return { state: { ...state, promised: round }, verdict: { says: "yes", approved } };
}

/** A member of the successor has the last of the handover. One that lost data since it enlisted may have voted there already. */
export function afterHandover(state: VoterState, successor: string): VoterState | undefined {
  return state.unsureSince === undefined || isEnlisted(state, successor) ? { ...state, next: successor } : undefined;
}

export function latestApproved(answers: readonly Verdict[]): VoterState["approved"] {
  return answers.flatMap(({ approved }) => approved ?? []).sort((a, b) => b.round - a.round)[0];
}

/** The state of a voter that has copied these others. */
export function afterCopying(set: VoterSet, answers: readonly Verdict[]): VoterState {
  const promised = Math.max(0, ...answers.map(({ highest = 0 }) => highest));
  return { set: set.id, promised, approved: latestApproved(answers) };
}
