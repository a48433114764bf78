import { type Clock, within } from "../../clock.js";
import { asFleetmemError, type FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Fingerprint } from "../../names.js";
import type { Link } from "../peers/links.js";
import { unreachable } from "../transports/transport.js";
import { type CatchUpGoal, type CatchUpResult, catchUp } from "./catch-up.js";
import type { LinkSession } from "./link-session.js";

export interface Poll {
  /** The distinct peers whose catch-up counted. */
  peers: Set<Fingerprint>;
  failure: { link: Link; error: FleetmemError } | undefined;
}

export interface PollOptions {
  links: readonly Link[];
  goal: CatchUpGoal;
  timeoutMs: number;
  /** Whether a link that has ended its catch-up counts toward `isEnough`. It may throw the reason why not. */
  counts(result: CatchUpResult, link: Link): boolean;
  isEnough(peers: ReadonlySet<Fingerprint>): boolean;
  /** Asks only so many at first, the quickest. The others are asked if one of those fails or is slow. */
  first?: number | undefined;
}

/** A new connection takes three round trips before its first exchange, so distant peers need longer. */
export function deadlineFor(links: readonly Link[]): number {
  const roundTripMs = Math.max(0, ...links.map((link) => link.remote?.roundTripMs ?? 0));
  return Math.min(Math.max(roundTripMs * LIMITS.deadlineRoundTrips, LIMITS.quorumDeadlineMs), LIMITS.longestDeadlineMs);
}

/** Asks several links at once, within a deadline. */
export class Poller {
  /** Some caller's time ran out while an exchange was still under way. */
  wasCutShort = false;

  constructor(
    private readonly clock: Clock,
    private readonly session: (address: string) => LinkSession,
  ) {}

  /** Catches up with each link, until enough have met the goal, all have ended, or the time is up. */
  async poll({ links, goal, timeoutMs, counts, isEnough, first }: PollOptions): Promise<Poll> {
    const poll: Poll = { peers: new Set(), failure: undefined };
    if (links.length === 0) return poll;
    const silent = new Map<LinkSession, number>();
    let isOver = false;
    const { quickest, hedgeMs } = this.quickestOf(links, first);
    let widen = (): void => {};
    const widened = new Promise<void>((resolve) => (widen = resolve));
    const cancelHedge = hedgeMs === undefined ? undefined : this.clock.after(hedgeMs, widen);
    const ended = new Promise<true>((resolve) => {
      const tries = links.map(async (link) => {
        if (!quickest.includes(link)) await widened;
        const session = this.session(link.address);
        silent.set(session, session.rounds);
        try {
          const result = await catchUp(session, { ...goal, isAbandoned: () => isOver });
          const [error] = result.faults.values();
          if (counts(result, link) && session.peer && !isOver) poll.peers.add(session.peer);
          else if (error) throw error;
          if (!isOver && isEnough(poll.peers)) resolve(true);
        } catch (error) {
          poll.failure ??= { link, error: asFleetmemError(error) };
          widen();
        }
      });
      void Promise.all(tries).then(() => resolve(true));
    });
    const isInTime = await within(this.clock, timeoutMs, ended);
    isOver = true;
    cancelHedge?.();
    this.wasCutShort ||= !isInTime;
    for (const [session, rounds] of isInTime ? [] : silent) {
      // Recorded, so that the next command does not wait for a hanging peer again.
      if (session.rounds === rounds && !session.isMerelySlow(timeoutMs))
        session.noteFailure(unreachable(session.address, "it did not answer in time"));
    }
    return poll;
  }

  /** All of them, unless enough have lately answered quickly. */
  private quickestOf(links: readonly Link[], count = links.length): { quickest: readonly Link[]; hedgeMs?: number } {
    const expectedMs = ({ address }: Link): number => this.session(address).expectedMs();
    const quickest = links.toSorted((a, b) => expectedMs(a) - expectedMs(b)).slice(0, count);
    const hedgeMs = LIMITS.hedgeMs + 2 * Math.max(...quickest.map(expectedMs));
    return count < links.length && hedgeMs < LIMITS.quorumDeadlineMs / 10 ? { quickest, hedgeMs } : { quickest: links };
  }
}
