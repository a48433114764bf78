// Changing the voters: the old set approves one successor, stops voting, and hands over what it promised.
import { jittered, sleep } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Fingerprint } from "../../names.js";
import { composeRosterEntry } from "../../roster/grant.js";
import type { Voters } from "../../roster/roster.js";
import type { Answer, Ballot, Place, PlacedVote, Successor } from "./ballots.js";
import { LOST_SINCE_ENLISTING, latestApproved, majorityOf } from "./standing.js";
import { highestIn, nextFence, nodesOf, saying } from "./tally.js";
import { noMajority, type Voting } from "./voting.js";

const WHAT = "Changing the voters";

export interface Wish {
  nodes: readonly Fingerprint[];
  /** False where the set only follows the founder's quorum. It then stays once there has been a claim. */
  isChosen: boolean;
  isForced?: boolean | undefined;
}

export function isSameSet(a: readonly Fingerprint[], b: readonly Fingerprint[]): boolean {
  return a.length === b.length && a.every((node) => b.includes(node));
}

/** Reads one voter's votes a page at a time. Returns its last answer, which is a yes only if that was all of them. */
export async function copyFrom(
  voting: Voting,
  set: Voters,
  node: Fingerprint,
  take: (votes: PlacedVote[]) => Promise<unknown>,
): Promise<Answer> {
  for (let after: Place | undefined; ; ) {
    const [answer] = (await voting.canvass(set, { ask: "copy", after }, { only: [node] })) as [Answer];
    const { votes = [] } = answer;
    const last = votes.at(-1);
    if (last) await take(votes);
    if (!last || votes.length < LIMITS.votesPerPage) return answer;
    after = { workspace: last.workspace, task: last.task };
  }
}

/** One try at replacing one set. It may end by finishing another admin's change instead. */
class Change {
  constructor(
    private readonly voting: Voting,
    private readonly set: Voters,
    private readonly wish: Wish,
  ) {}

  async run(): Promise<void> {
    const { wish, set } = this;
    const own = { id: this.voting.parts.random(16).toString("hex"), nodes: [...wish.nodes], isChosen: wish.isChosen };
    const enlisted = await this.tell(own.nodes, { ask: "enlist", successor: own.id });
    // Asked first, so that the old set does not stop voting for a successor that cannot start.
    if (wish.isChosen) await this.requireMajority(enlisted);
    if (wish.isForced) return this.install(own, []);

    const decided = await this.decide(own, saying(enlisted, "yes").length >= majorityOf(own.nodes.length));
    if (!decided) return;
    const { successor, approvals } = decided;
    const sources = approvals.slice(0, majorityOf(set.nodes.length));
    return this.install(successor, sources.some(({ hasVoted }) => hasVoted) ? nodesOf(sources) : []);
  }

  private async decide(
    own: Successor,
    canStart: boolean,
  ): Promise<{ successor: Successor; approvals: Answer[] } | undefined> {
    const { voting, set } = this;
    const { clock, random } = voting.parts;
    const need = majorityOf(set.nodes.length);
    let answers: Answer[] = [];
    for (let tries = 0; tries < LIMITS.claimTries; tries++) {
      const round = nextFence(clock.now(), highestIn(answers));
      answers = await voting.canvass(set, { ask: "prepare", round });
      if (saying(answers, "yes").length >= need) {
        const begun = latestApproved(answers)?.successor;
        // A founder that votes alone gives way to its quorum even then.
        const isFixed = !own.isChosen && answers.some(({ hasVoted }) => hasVoted) && (set.number > 0 || !canStart);
        const isThere = isSameSet(own.nodes, set.nodes) && set.isChosen === own.isChosen;
        if (!begun && (isFixed || isThere)) return undefined;
        const successor = begun ?? own;
        answers = await voting.canvass(set, { ask: "approve", round, successor });
        if (saying(answers, "yes").length >= need) return { successor, approvals: saying(answers, "yes") };
      }
      if (saying(answers, "no").length === 0) break;
      await sleep(clock, jittered(random, LIMITS.claimBackoffMs * 2 ** tries));
    }
    throw noMajority(await voting.parts.roster(), answers, WHAT);
  }

  private async install(successor: Successor, sources: readonly Fingerprint[]): Promise<void> {
    const { voting, set } = this;
    const { key, random, clock, log } = voting.parts;
    const isForced = this.wish.isForced === true;
    const isEmpty = sources.length === 0 && !isForced;
    let takers = successor.nodes.map((node): Answer => ({ node, says: "yes" }));
    const hand = async (votes: PlacedVote[], isLast = false): Promise<void> => {
      const ballot: Ballot = { ask: "take", successor: successor.id, votes, isLast };
      takers = [...saying(takers, "abstain"), ...(await this.tell(nodesOf(saying(takers, "yes")), ballot))];
      await this.requireMajority(takers);
    };
    for (const node of sources) {
      const last = await copyFrom(voting, set, node, hand);
      if (last.says !== "yes") throw noMajority(await voting.parts.roster(), [last], WHAT);
    }
    if (!isEmpty) await hand([], true);
    const { fleet, log: workspace } = await voting.parts.roster();
    const content = { ...successor, number: set.number + 1, isEmpty, isForced };
    await log.append({ workspace, parcels: [composeRosterEntry({ key, fleet, random, nowMs: clock.now() }, content)] });
  }

  private tell(nodes: readonly Fingerprint[], ballot: Ballot): Promise<Answer[]> {
    return this.voting.canvass(this.set, ballot, { only: nodes });
  }

  private async requireMajority(answers: readonly Answer[]): Promise<void> {
    if (saying(answers, "yes").length >= majorityOf(answers.length)) return;
    const { code, message } = noMajority(await this.voting.parts.roster(), answers, "The new set");
    const hint = answers.some(({ reason }) => reason === LOST_SINCE_ENLISTING)
      ? "The change cannot be finished. Stop the workers, and run `fleetmem voters set` again with --force."
      : "A voter must be serving, and be dialled by this node or its peers. `fleetmem link add` makes a link.";
    throw new FleetmemError(code, message, hint);
  }
}

/** Makes these nodes the voters. Running it again finishes a change that was cut short. */
export async function changeVoters(voting: Voting, wish: Wish): Promise<void> {
  const inForce = async (): Promise<Voters> => (await voting.parts.roster()).voters();
  for (let tries = 0; tries < LIMITS.claimTries; tries++) {
    const set = await inForce();
    if (set.isChosen && !wish.isChosen) return;
    const failure = await new Change(voting, set, wish).run().catch((error: unknown) => ({ error }));
    const after = await inForce();
    if (after.id === set.id) {
      if (failure) throw failure.error;
      return;
    }
    if (!failure && isSameSet(after.nodes, wish.nodes) && after.isChosen === wish.isChosen) return;
  }
  throw new FleetmemError("peer_unreachable", "Another admin keeps changing the voters.", "Run `fleetmem voters`.");
}
