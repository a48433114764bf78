// Carries a ballot along a node's links to the voters, and their answers back.
import { type Clock, within } from "../../clock.js";
import { asFleetmemError } from "../../errors.js";
import type { Fingerprint } from "../../names.js";
import { lackedBy, softwareOf } from "../../release.js";
import type { Roster } from "../../roster/roster.js";
import { catchUp } from "../client/catch-up.js";
import type { LinkSession } from "../client/link-session.js";
import type { Link } from "../peers/links.js";
import type { Request } from "../protocol/messages.js";
import { type Answer, abstaining, type Ballot, parseAnswer, type Verdict } from "./ballots.js";

/** A node's links. A hub on PostgreSQL has none. */
export interface Dialling {
  all(): Link[];
  session(address: string): LinkSession;
}

export interface Canvass {
  self: Fingerprint;
  roster: Roster;
  clock: Clock;
  dialling: Dialling | undefined;
  ballot: Ballot;
  request: Request<"vote">;
  /** The signature of the node that asks. Only a ballot that is passed on needs it. */
  origin(): Request<"vote">["origin"];
  vote(): Promise<Verdict>;
  isEnough(answers: readonly Answer[]): boolean;
}

/** The share of its time that a node gives the next, so that the answers are back before it gives up. */
const ONWARD_SHARE = 0.75;

/** Whether a node may see a ballot, and the answers to it. */
export function maySee(roster: Roster, node: Fingerprint, ballot: Ballot): boolean {
  if ("workspace" in ballot) return roster.mayRead(node, ballot.workspace);
  return ballot.ask === "status" || roster.workspacesOf(node) === undefined;
}

/** Words that follow the name of a node that could not be asked. */
function troubleWith({ remote }: Link, thrown: unknown): string {
  const { code, message } = asFleetmemError(thrown);
  const software = softwareOf(remote ?? {});
  return code === "invalid_input" && lackedBy(software).includes("tasks")
    ? `runs an earlier release (${software.release}), which has no claims, and must be upgraded`
    : `cannot be asked: ${message.replace(/\.$/, "")}`;
}

async function askLink(canvass: Canvass, link: Link, further: readonly Fingerprint[]): Promise<Answer[]> {
  const { roster, ballot, request, dialling } = canvass;
  const session = (dialling as Dialling).session(link.address);
  let peer = link.fingerprint;
  const wanted = (): Fingerprint[] => request.voters.filter((node) => node === peer || further.includes(node));
  try {
    peer ??= await session.identify();
    const voters = wanted();
    if (voters.length === 0 || !roster.isAdmitted(peer) || !maySee(roster, peer, ballot)) return [];
    // A voter confirms a finish only if it has stored it.
    if (ballot.ask === "finish") await catchUp(session, { workspaces: [ballot.workspace], isMet: (o) => o.isPushed });
    const origin = request.origin ?? (voters.some((node) => node !== peer) ? canvass.origin() : undefined);
    const { answers } = await session.vote({ ...request, voters, origin, withinMs: request.withinMs * ONWARD_SHARE });
    return answers.map(parseAnswer).filter(({ node }) => voters.includes(node));
  } catch (error) {
    const trouble = troubleWith(link, error);
    const via = `is reached through ${peer ? roster.nameOf(peer) : link.address}, which ${trouble}`;
    return wanted().map((node) => ({ node, ...abstaining(node === peer ? trouble : via) }));
  }
}

/** Asks the request's voters, until that is enough, all have answered or the time is up. Each gets one answer. */
export async function gather(canvass: Canvass): Promise<Answer[]> {
  const { self, clock, request, isEnough } = canvass;
  const { voters, asked, hops } = request;
  const all = hops > 0 ? (canvass.dialling?.all() ?? []) : [];
  const links = all.filter(({ fingerprint }) => !fingerprint || !asked.includes(fingerprint));
  const peers = links.flatMap(({ fingerprint }) => fingerprint ?? []);
  const further = voters.filter((node) => node !== self && !peers.includes(node));
  const used = links.filter(({ fingerprint }) => further.length > 0 || (fingerprint && voters.includes(fingerprint)));
  const onward = { ...canvass, request: { ...request, asked: [...asked, self, ...peers], hops: hops - 1 } };

  const heard = new Map<Fingerprint, Answer>();
  const ended = new Promise<true>((resolve) => {
    const hear = (answers: Answer[]): void => {
      for (const answer of answers) {
        const before = heard.get(answer.node);
        if (!before || (before.says === "abstain" && (answer.says !== "abstain" || answer.entry)))
          heard.set(answer.node, answer);
      }
      if (isEnough([...heard.values()])) resolve(true);
    };
    const asking = used.map((link) => askLink(onward, link, further).then(hear));
    if (voters.includes(self)) {
      const own = canvass.vote().catch((error) => abstaining(`cannot vote: ${asFleetmemError(error).message}`));
      asking.push(own.then((verdict) => hear([{ node: self, ...verdict }])));
    }
    void Promise.all(asking).then(() => resolve(true));
  });
  // A node's own disk is waited for as long as any write waits.
  const isInTime = await (used.length > 0 ? within(clock, request.withinMs, ended) : ended);
  const silence =
    isInTime && !isEnough([...heard.values()]) ? "has no link that leads to it" : "did not answer in time";
  return voters.map((node) => heard.get(node) ?? { node, ...abstaining(silence) });
}
