// A voter's rules for one task. They do no I/O: votes and a time go in, and a verdict and changed votes come out.
import { LIMITS } from "../../limits.js";
import type { RecordId } from "../../names.js";
import type { Ballot, Holder, Lease, Taken, TaskBallot, Verdict, Vote } from "./ballots.js";

export const NO_VOTE: Vote = { highest: 0, floor: 0, leases: [], finish: null };

/** One workspace's votes, inside one transaction. */
export interface Votes {
  nowMs: number;
  get(task: RecordId): Vote;
  set(task: RecordId, vote: Vote): void;
  /** Whether the voter's own log has the task's end. */
  isClosed(task: RecordId): boolean;
}

function isSameHolder(a: Holder, b: Holder): boolean {
  return a.node === b.node && a.agent === b.agent && a.session === b.session;
}

/** The highest fence that may have been granted by a majority. A withdrawn one never was. */
function standingFence({ floor, leases }: Vote): number {
  return Math.max(floor, ...leases.map(({ fence }) => fence));
}

/** A clock that was set back would otherwise stretch a lease by as much. */
function current(votes: Votes, task: RecordId): Vote {
  const vote = votes.get(task);
  const endOf = ({ expiresAt, leaseMs }: Lease): number => Math.min(expiresAt, votes.nowMs + leaseMs);
  if (vote.leases.every((lease) => endOf(lease) === lease.expiresAt)) return vote;
  votes.set(task, { ...vote, leases: vote.leases.map((lease) => ({ ...lease, expiresAt: endOf(lease) })) });
  return votes.get(task);
}

function obstacleTo(votes: Votes, task: RecordId, isOwn = (_: Lease): boolean => false): Taken | undefined {
  const { finish, leases } = current(votes, task);
  if (finish || votes.isClosed(task)) return { task };
  const running = leases.findLast((lease) => lease.expiresAt > votes.nowMs && !isOwn(lease));
  if (!running) return undefined;
  return { task, lease: { holder: running.holder, fence: running.fence, leftMs: running.expiresAt - votes.nowMs } };
}

function leaseOf({ holder, fence, leaseMs: asked }: Ballot<"claim" | "renew">, attempt: string, nowMs: number): Lease {
  const leaseMs = Math.min(asked, LIMITS.taskLeaseMostMs);
  return { attempt, holder, fence, leaseMs, expiresAt: nowMs + leaseMs };
}

function claim(votes: Votes, ballot: Ballot<"claim">): Verdict {
  const { tasks, holder, fence, attempt, again } = ballot;
  // A vote that was merged from two voters may hold this attempt beside the lease or the finish that beat it. That lease
  // may have had the same fence, which stays spent once it has run out, and then shows only in the floor.
  const isRival = (lease: Lease): boolean =>
    (lease.expiresAt > votes.nowMs || lease.fence === fence) && !isSameHolder(lease.holder, holder);
  const isStanding = (vote: Vote): boolean =>
    vote.leases.some((lease) => lease.attempt === attempt) &&
    standingFence(vote) === fence &&
    vote.floor < fence &&
    !vote.finish &&
    !vote.leases.some(isRival);
  const repeated = tasks.find((task) => isStanding(votes.get(task)));
  if (repeated) return { says: "yes", task: repeated };
  const taken: Taken[] = [];
  for (const task of tasks) {
    const obstacle = obstacleTo(votes, task, (lease) => again && isSameHolder(lease.holder, holder));
    if (obstacle) {
      taken.push(obstacle);
      continue;
    }
    const vote = votes.get(task);
    if (fence <= vote.highest) return { says: "no", taken, highest: vote.highest };
    // The holder's earlier lease stays, since this attempt may yet be withdrawn.
    const own = vote.leases.filter(({ expiresAt }) => expiresAt > votes.nowMs);
    const floor = standingFence({ ...vote, leases: vote.leases.filter((lease) => !own.includes(lease)) });
    votes.set(task, { highest: fence, floor, leases: [...own, leaseOf(ballot, attempt, votes.nowMs)], finish: null });
    return { says: "yes", task, taken };
  }
  return { says: "no", taken };
}

/** By the attempt, since another claimant may have won with the same fence. It also bars the claim, should that come later. */
function withdraw(votes: Votes, { tasks, attempt, fence }: Ballot<"withdraw">): Verdict {
  for (const task of tasks) {
    const vote = votes.get(task);
    const leases = vote.leases.filter((lease) => lease.attempt !== attempt);
    votes.set(task, { ...vote, leases, highest: Math.max(vote.highest, fence) });
  }
  return { says: "yes" };
}

function isSuperseded(vote: Vote, fence: number): boolean {
  return standingFence(vote) > fence;
}

function refusal(votes: Votes, task: RecordId): Verdict {
  return { says: "no", taken: [obstacleTo(votes, task) ?? []].flat() };
}

/** A lease that has run out can be renewed, so long as nobody has been granted the task since. */
function renew(votes: Votes, ballot: Ballot<"renew">): Verdict {
  const { task, fence } = ballot;
  const vote = current(votes, task);
  if (isSuperseded(vote, fence) || vote.finish?.fence === fence) return refusal(votes, task);
  // A renewal for a shorter time takes back none of what was promised.
  const longest = vote.leases
    .filter(({ holder }) => isSameHolder(holder, ballot.holder))
    .reduce((a, b) => (b.expiresAt > a.expiresAt ? b : a), leaseOf(ballot, "", votes.nowMs));
  const kept = { ...longest, attempt: "", fence };
  votes.set(task, { ...vote, highest: Math.max(vote.highest, fence), floor: fence, leases: [kept] });
  return { says: "yes" };
}

/** The fence is spent, so a renewal that was still on its way cannot take the task back. */
function release(votes: Votes, { task, fence }: Ballot<"release">): Verdict {
  const vote = votes.get(task);
  const leases = vote.leases.filter((lease) => lease.fence > fence);
  const [highest, floor] = [Math.max(vote.highest, fence + 1), Math.max(vote.floor, fence + 1)];
  if (vote.finish?.fence !== fence) votes.set(task, { ...vote, highest, floor, leases });
  return { says: "yes" };
}

/** No clock has a say here. */
function finish(votes: Votes, { task, fence, frame }: Ballot<"finish">): Verdict {
  const vote = votes.get(task);
  if (isSuperseded(vote, fence) || (vote.finish?.fence === fence && vote.finish.frame !== frame))
    return refusal(votes, task);
  votes.set(task, { highest: Math.max(vote.highest, fence), floor: fence, leases: [], finish: { fence, frame } });
  return { says: "yes" };
}

export function castVote(votes: Votes, ballot: TaskBallot): Verdict {
  switch (ballot.ask) {
    case "claim":
      return claim(votes, ballot);
    case "withdraw":
      return withdraw(votes, ballot);
    case "renew":
      return renew(votes, ballot);
    case "release":
      return release(votes, ballot);
    case "finish":
      return finish(votes, ballot);
    case "look":
      return { says: "yes", taken: ballot.tasks.flatMap((task) => obstacleTo(votes, task) ?? []) };
  }
}

/** A vote that forbids all that either does. */
export function mergeVotes(a: Vote, b: Vote): Vote {
  const leases = new Map<string, Lease>();
  for (const lease of [...a.leases, ...b.leases].sort((x, y) => x.fence - y.fence || x.expiresAt - y.expiresAt))
    leases.set(`${lease.attempt}/${lease.fence}`, lease);
  const [early, late] = (a.finish?.fence ?? -1) > (b.finish?.fence ?? -1) ? [b.finish, a.finish] : [a.finish, b.finish];
  const isDisputed = late && early?.fence === late.fence && early.frame !== late.frame;
  return {
    highest: Math.max(a.highest, b.highest),
    floor: Math.max(a.floor, b.floor),
    leases: [...leases.values()],
    finish: isDisputed ? { ...late, frame: "" } : late,
  };
}

/** Moves a vote from one clock to another. */
export function shifted(vote: Vote, byMs: number): Vote {
  return { ...vote, leases: vote.leases.map((lease) => ({ ...lease, expiresAt: lease.expiresAt + byMs })) };
}
