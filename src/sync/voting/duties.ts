import { LIMITS } from "../../limits.js";
import type { Fingerprint } from "../../names.js";
import type { Roster } from "../../roster/roster.js";
import type { Answer } from "./ballots.js";
import { afterCopying, overlapOf, waitLeftMs } from "./standing.js";
import { changeVoters, copyFrom, isSameSet } from "./succession.js";
import { stateIn, takeVotes } from "./voter.js";
import type { Voting } from "./voting.js";

export interface DutyParts {
  /** Whether the node may be unsure. A quick look, before every claim. */
  mayBeUnsure(): Promise<boolean>;
  /** False while it may lack part of the roster, and so may not know the voters. */
  isCaughtUp(): Promise<boolean>;
  /** The keys of the node's quorum, its own among them. Undefined if one of them has never answered. */
  quorum(): Promise<Fingerprint[] | undefined>;
}

/** A voter stores every finish, so it must be a lasting node that may hold every workspace. */
export function mayVote(roster: Roster, node: Fingerprint): boolean {
  return roster.isAdmitted(node) && !roster.isEphemeral(node) && roster.workspacesOf(node) === undefined;
}

/** What a node does unasked: a voter that is unsure copies the others, and the founder's voters follow its quorum. */
export class Duties {
  private running: Promise<void> | undefined;
  private failedAt = -Infinity;
  /** The set and quorum that were last found to need nothing. */
  private settled: string | undefined;

  constructor(
    private readonly voting: Voting,
    private readonly parts: DutyParts,
  ) {}

  /** Never rejects. What fails is tried again later, and a ballot meanwhile says why it got no vote. */
  run(): Promise<void> {
    const { clock } = this.voting.parts;
    if (Math.abs(clock.now() - this.failedAt) < LIMITS.votersRetryMs) return Promise.resolve();
    this.running ??= this.recover()
      .then(() => this.followQuorum())
      .catch(() => {
        this.failedAt = clock.now();
      })
      .finally(() => {
        this.running = undefined;
      });
    return this.running;
  }

  private async recover(): Promise<void> {
    const { voting, parts } = this;
    const { self, ledger } = voting.voter;
    const set = (await voting.parts.roster()).voters();
    if (!set.nodes.includes(self) || !(await parts.mayBeUnsure())) return;
    const since = await ledger.change([], (book) => {
      const state = stateIn(book, set, self);
      return waitLeftMs(state, book.nowMs) === 0 ? state.unsureSince : undefined;
    });
    if (since === undefined || !(await parts.isCaughtUp())) return;
    const copy = (node: Fingerprint): Promise<Answer> =>
      copyFrom(voting, set, node, (votes) => ledger.change(votes, (book) => takeVotes(book, votes)));
    const answers = await Promise.all(set.nodes.filter((node) => node !== self).map(copy));
    const copied = answers.filter(({ says }) => says === "yes");
    if (copied.length < overlapOf(set.nodes.length)) throw new Error("Too few voters answered.");
    await ledger.change([], (book) => book.state().unsureSince === since && book.setState(afterCopying(set, copied)));
  }

  private async followQuorum(): Promise<void> {
    const { voting } = this;
    const roster = await voting.parts.roster();
    const set = roster.voters();
    if (roster.fleet !== voting.voter.self || set.isChosen) return;
    const quorum = await this.parts.quorum();
    if (!quorum) throw new Error("A peer of the quorum has never answered.");
    const nodes = quorum.filter((node) => mayVote(roster, node));
    const situation = `${set.id} ${nodes}`;
    if (isSameSet(nodes, set.nodes) || situation === this.settled) return;
    await changeVoters(voting, { nodes, isChosen: false });
    if (set.number > 0) this.settled = situation;
    else if ((await voting.parts.roster()).voters().id === set.id) throw new Error("The quorum cannot take over yet.");
  }
}
