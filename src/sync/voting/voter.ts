// One node's answer to one ballot: the rules of vote.ts and standing.ts, applied to its ledger.
import { isDeepStrictEqual } from "node:util";
import { LIMITS } from "../../limits.js";
import type { FrameLog } from "../../log/port.js";
import type { Fingerprint, Workspace } from "../../names.js";
import type { VoterSet } from "../../roster/grant.js";
import type { VoterState } from "../../store/settings.js";
import { abstaining, type Ballot, type Place, type PlacedVote, type TaskBallot, type Verdict } from "./ballots.js";
import type { Book, Ledger } from "./ledger.js";
import { afterHandover, doubtOf, enlisting, entering, LOST_SINCE_ENLISTING, onSuccessor, SEALED } from "./standing.js";
import { castVote, mergeVotes, shifted, type Votes } from "./vote.js";

export interface VoterParts {
  self: Fingerprint;
  ledger: Ledger;
  log: FrameLog;
}

function placesOf(ballot: TaskBallot): Place[] {
  return ("task" in ballot ? [ballot.task] : ballot.tasks).map((task) => ({ workspace: ballot.workspace, task }));
}

function votesIn(book: Book, workspace: Workspace): Votes {
  return {
    nowMs: book.nowMs,
    get: (task) => book.get(workspace, task),
    set: (task, vote) => book.set(workspace, task, vote),
    isClosed: (task) => book.isClosed(workspace, task),
  };
}

export function takeVotes(book: Book, votes: readonly PlacedVote[]): void {
  for (const { workspace, task, vote } of votes)
    book.set(workspace, task, mergeVotes(book.get(workspace, task), shifted(vote, book.nowMs)));
}

/** Brings the node's state in line with the set in force, and returns it. */
export function stateIn(book: Book, set: VoterSet, self: Fingerprint): VoterState {
  const before = book.state();
  const state = set.nodes.includes(self) ? entering(before, set, book.nowMs) : before;
  if (state !== before && !isDeepStrictEqual(JSON.parse(JSON.stringify(state)), before)) book.setState(state);
  return state;
}

/** For a workspace of which this node is the only voter there can be. */
export function voteAlone({ ledger }: VoterParts, ballot: TaskBallot): Promise<Verdict> {
  return ledger.change(placesOf(ballot), (book) => castVote(votesIn(book, ballot.workspace), ballot));
}

/** Runs `work` if this node counts in the set. */
function asMember(
  { ledger, self }: VoterParts,
  set: VoterSet,
  places: readonly Place[],
  work: (book: Book, state: VoterState) => Verdict,
): Promise<Verdict> {
  return ledger.change(places, (book) => {
    const state = stateIn(book, set, self);
    const doubt = set.nodes.includes(self) ? doubtOf(state, book.nowMs) : "is not a voter";
    return doubt ? abstaining(doubt) : work(book, state);
  });
}

async function voteOnTask(parts: VoterParts, set: VoterSet, ballot: TaskBallot): Promise<Verdict> {
  // These only give something up, so any node may note them.
  if (ballot.ask === "withdraw" || ballot.ask === "release") return voteAlone(parts, ballot);
  if (ballot.ask === "finish" && (await parts.log.lacking(ballot.workspace, [ballot.frame])).length > 0)
    return abstaining("has not received the result");
  return asMember(parts, set, placesOf(ballot), (book, { approved }) =>
    approved ? abstaining(SEALED) : castVote(votesIn(book, ballot.workspace), ballot),
  );
}

export async function vote(parts: VoterParts, set: VoterSet, ballot: Ballot): Promise<Verdict> {
  const { ledger, self } = parts;
  switch (ballot.ask) {
    case "status":
      return asMember(parts, set, [], (_, { approved }) => (approved ? abstaining(SEALED) : { says: "yes" }));
    case "copy": {
      const votes = await ledger.page(ballot.after, LIMITS.votesPerPage);
      return asMember(parts, set, [], (_, { promised, approved }) => ({
        says: "yes",
        votes,
        highest: promised,
        approved,
      }));
    }
    case "prepare":
    case "approve": {
      const verdict = await asMember(parts, set, [], (book, before) => {
        const { state, verdict } = onSuccessor(before, ballot);
        book.setState(state);
        return verdict;
      });
      // After an approval, so that no vote can slip in behind the answer.
      return { ...verdict, hasVoted: (await ledger.page(undefined, 1)).length > 0 };
    }
    case "enlist":
      return ledger.change([], (book): Verdict => {
        book.setState(enlisting(stateIn(book, set, self), ballot.successor));
        return { says: "yes" };
      });
    case "take":
      return ledger.change(ballot.votes, (book): Verdict => {
        const state = afterHandover(stateIn(book, set, self), ballot.successor);
        if (!state) return abstaining(LOST_SINCE_ENLISTING);
        takeVotes(book, ballot.votes);
        if (ballot.isLast) book.setState(state);
        return { says: "yes" };
      });
    default:
      return voteOnTask(parts, set, ballot);
  }
}
