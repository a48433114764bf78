import type { Clock, Random } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { ByteWriter } from "../../log/bytes.js";
import { fingerprintOf, isSignedBy, type NodeKey, PUBLIC_KEY_BYTES } from "../../log/keys.js";
import type { FrameLog } from "../../log/port.js";
import type { Fingerprint, Workspace } from "../../names.js";
import { FULL_ACCESS } from "../../roster/grant.js";
import type { Roster, Voters } from "../../roster/roster.js";
import { deadlineFor } from "../client/poll.js";
import { objectionTo } from "../protocol/admission.js";
import { encodeMessage, fromWire, type Request, type Response, toWire, type WireParcel } from "../protocol/messages.js";
import { type Answer, abstaining, type Ballot, decodeBallot, type TaskBallot, type Verdict } from "./ballots.js";
import type { Ledger } from "./ledger.js";
import { type Dialling, gather, maySee } from "./routing.js";
import { majorityOf } from "./standing.js";
import { isSettled, nodesOf, outcomeOf, type Tally } from "./tally.js";
import { type VoterParts, vote, voteAlone } from "./voter.js";

export interface VotingParts {
  key: NodeKey;
  clock: Clock;
  random: Random;
  log: FrameLog;
  ledger: Ledger;
  dialling?: Dialling;
  roster(): Promise<Roster>;
  /** Whether no other node can have a say in the workspace: it is local, or this node has no peers. */
  isOwnVoter(workspace: Workspace): boolean;
  /** Called before this node asks or answers about a claim, to do what its standing needs. It does not reject. */
  prepare(): Promise<void>;
}

export interface Asking {
  /** Keeps the ballot off the network. */
  local?: boolean | undefined;
  /** Asks these, and waits for them all, in place of a majority of the set. */
  only?: readonly Fingerprint[] | undefined;
  /** Asks the whole set, and waits for these alone. */
  awaited?: readonly Fingerprint[] | undefined;
}

const signed = (ballot: Buffer): Buffer => ByteWriter.for("ballot").block(ballot).bytes();

function originOf(peer: Fingerprint, { origin, ballot }: Request<"vote">): Fingerprint {
  if (!origin) return peer;
  const { key, signature } = origin;
  if (key.length === PUBLIC_KEY_BYTES && isSignedBy(key, signed(ballot), signature)) return fingerprintOf(key);
  throw new FleetmemError("unauthenticated", "A ballot fails its signature.", "Check the nodes that passed it on.");
}

/** A grant limits a ballot as it does a write. */
function mayAsk(roster: Roster, origin: Fingerprint, ballot: Ballot): boolean {
  if (!roster.isAdmitted(origin) || !maySee(roster, origin, ballot)) return false;
  if ("holder" in ballot)
    return ballot.holder.node === origin && roster.mayWrite(origin, ballot.workspace, ballot.holder.agent);
  return ["look", "status", "copy"].includes(ballot.ask) || roster.mayGrant(origin, FULL_ACCESS);
}

/** A node's part in voting: it asks the voters, answers as one, and passes ballots on. */
export class Voting {
  readonly voter: VoterParts;

  constructor(readonly parts: VotingParts) {
    this.voter = { self: parts.key.fingerprint, ledger: parts.ledger, log: parts.log };
  }

  async hasSoleVoter(workspace: Workspace): Promise<boolean> {
    return this.parts.isOwnVoter(workspace) || (await this.parts.roster()).voters().nodes.length === 1;
  }

  /** Puts a ballot about tasks to the voters in force, and again if they name successors. */
  async ask(ballot: TaskBallot, asking: Asking = {}): Promise<Tally> {
    if (this.parts.isOwnVoter(ballot.workspace)) {
      const answers = [{ node: this.voter.self, ...(await voteAlone(this.voter, ballot)) }];
      return { outcome: outcomeOf(answers, 1), answers };
    }
    if (ballot.ask === "claim" && !asking.local) await this.parts.prepare();
    for (;;) {
      const set = (await this.parts.roster()).voters();
      // Several voters would each pick their own of several tasks.
      if (ballot.ask === "claim" && set.nodes.length > 1) ballot = { ...ballot, tasks: ballot.tasks.slice(0, 1) };
      const answers = await this.canvass(set, ballot, asking);
      const outcome = outcomeOf(answers, set.nodes.length);
      if (outcome === "agreed" || (await this.parts.roster()).voters().id === set.id) return { outcome, answers };
    }
  }

  /** Puts a ballot to one set, and learns of any later one. */
  async canvass(set: Voters, ballot: Ballot, { local, only, awaited }: Asking = {}): Promise<Answer[]> {
    const { key, clock } = this.parts;
    const self = key.fingerprint;
    const dialling = local ? undefined : this.parts.dialling;
    const links = dialling?.all() ?? [];
    const voters = [...(only ?? set.nodes)];
    const need = only || awaited ? Math.max(voters.length, 1) : majorityOf(voters.length);
    const isDirect = voters.every((node) => node === self || links.some(({ fingerprint }) => fingerprint === node));
    const encoded = encodeMessage({ set: set.id, ballot });
    const request: Request<"vote"> = {
      ...{ type: "vote", ballot: encoded, entry: set.entry && toWire(set.entry) },
      ...{ voters, need, asked: [], hops: LIMITS.ballotHops },
      withinMs: deadlineFor(links) * (isDirect && ballot.ask !== "finish" ? 1 : 2),
    };
    const answers = await gather({
      ...{ self, clock, dialling, ballot, request },
      roster: await this.parts.roster(),
      origin: () => ({ key: key.publicKey, signature: key.sign(signed(encoded)) }),
      vote: () => this.voteIn(set.id, ballot),
      isEnough: (heard) => (awaited ? awaited.every((node) => nodesOf(heard).includes(node)) : isSettled(heard, need)),
    });
    for (const { entry } of answers) if (entry) await this.learn(entry);
    return answers;
  }

  /** A peer's request. */
  async answer(peer: Fingerprint, roster: Roster, request: Request<"vote">): Promise<Response<"vote">> {
    const { clock, dialling } = this.parts;
    const { self } = this.voter;
    const { set, ballot } = decodeBallot(request.ballot);
    const origin = originOf(peer, request);
    if (!mayAsk(roster, origin, ballot) || !maySee(roster, peer, ballot)) {
      const message = `${roster.nameOf(self)} knows of no grant that lets ${roster.nameOf(origin)} ask for this.`;
      throw new FleetmemError("forbidden", message, "Run `fleetmem sync`, or ask an admin for a wider invite.");
    }
    if (request.entry && roster.voters().id !== set) await this.learn(request.entry);
    const answers = await gather({
      ...{ self, roster, clock, ballot },
      dialling: request.origin && dialling,
      request: {
        ...request,
        asked: [...request.asked, peer],
        withinMs: Math.min(request.withinMs, LIMITS.peerRequestMs),
      },
      origin: () => request.origin,
      vote: async () => {
        if (ballot.ask === "claim") await this.parts.prepare();
        return this.voteIn(set, ballot);
      },
      isEnough: (heard) => isSettled(heard, request.need),
    });
    return { answers };
  }

  private async voteIn(id: string, ballot: Ballot): Promise<Verdict> {
    const set = (await this.parts.roster()).voters();
    if (set.id === id) return vote(this.voter, set, ballot);
    return { ...abstaining("knows of another set of voters"), entry: set.entry && toWire(set.entry) };
  }

  /** A ballot carries its set's entry, so that no voter waits for the roster to reach it. */
  private async learn(wire: WireParcel): Promise<void> {
    const roster = await this.parts.roster();
    const parcel = fromWire(wire);
    if (!parcel || objectionTo(parcel, roster.log, roster) || !roster.isAdmitted(parcel.frame.signer)) return;
    const trial = roster.copy();
    trial.add(parcel);
    if (trial.voters().entry === parcel) await this.parts.log.append({ workspace: roster.log, parcels: [parcel] });
  }
}

/** Why a ballot got no majority, with each voter that is missing from it. */
export function noMajority(roster: Roster, answers: readonly Answer[], what: string): FleetmemError {
  const absent = answers.filter(({ says }) => says === "abstain");
  const causes = absent.map(({ node, reason }) => `${roster.nameOf(node)} ${reason}.`).join(" ");
  const whom = answers.length === 1 ? "the voter" : `${majorityOf(answers.length)} of the ${answers.length} voters`;
  return new FleetmemError("peer_unreachable", `${what} needs ${whom}. ${causes}`.trim(), {
    text: "Try again later. `fleetmem voters` shows each one, and `fleetmem voters set` changes them.",
    tool: "Try again later. Do not work on a task that you do not hold.",
  });
}
