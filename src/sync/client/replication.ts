import { keepAlive, within } from "../../clock.js";
import { asFleetmemError, type FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Fingerprint, Position, Workspace } from "../../names.js";
import { setting } from "../../store/settings.js";
import { type LagParts, linksFor, pendingFor } from "../peers/freshness.js";
import type { Link } from "../peers/links.js";
import { ownGaps } from "../peers/local-refill.js";
import { isInQuorum, isSettled, type Quorum, quorumOf } from "../peers/quorum.js";
import { Mesh } from "../protocol/mesh.js";
import { stillRefilling, vouchesFor } from "../protocol/refill.js";
import { unreachable } from "../transports/transport.js";
import { type CatchUpResult, catchUp, type Goal } from "./catch-up.js";
import { LinkSession, type SessionParts } from "./link-session.js";

export interface ReplicationParts extends Omit<SessionParts, "onCaughtUp" | "mesh">, LagParts {
  /** Which process holds the worker's lease, if a live one does. */
  worker(): "here" | "elsewhere" | undefined;
}

export interface Copies {
  /** How many nodes, this one included, are known to have the frame on disk. */
  copies: number;
  required: number;
  /** Why a peer that was asked has not confirmed it. */
  cause?: FleetmemError | undefined;
}

/** Whether a fresh read got what it needs, and if not, from whom and why. */
export type CatchUp = { reached: true } | { reached: false; link: Link | undefined; error: FleetmemError };

export interface SyncReport {
  pushed: number;
  pulled: number;
  reseeded: boolean;
  failures: FleetmemError[];
}

interface Poll {
  /** The distinct peers whose pursuit counted. */
  peers: Set<Fingerprint>;
  failure: { link: Link; error: FleetmemError } | undefined;
}

interface PollOrder {
  links: readonly Link[];
  goal: Goal;
  timeoutMs: number;
  /** It may throw the reason why not. */
  counts(result: CatchUpResult, link: Link): boolean;
  isEnough(peers: ReadonlySet<Fingerprint>): boolean;
}

/** A new connection takes three round trips before its first exchange, so distant peers need longer. */
export function deadlineFor(links: readonly Link[]): number {
  const roundTripMs = Math.max(0, ...links.map((link) => link.remote?.roundTripMs ?? 0));
  return Math.min(Math.max(roundTripMs * LIMITS.deadlineRoundTrips, LIMITS.quorumDeadlineMs), LIMITS.longestDeadlineMs);
}

/** When this node talks to its links, and how long a caller waits for it. No call here blocks without a bound. */
export class Replication {
  readonly mesh: Mesh;
  /** Some caller's time ran out while an exchange was still under way. */
  wasCutShort = false;
  private readonly sessions = new Map<string, LinkSession>();
  private readonly listeners: ((workspaces: readonly Workspace[]) => void)[] = [];
  private isClosed = false;

  constructor(private readonly parts: ReplicationParts) {
    const { clock, links, store } = parts;
    this.mesh = new Mesh(clock, { peers: () => links.fingerprints(), isInQuorum: () => isInQuorum(store) });
  }

  session(address: string): LinkSession {
    let session = this.sessions.get(address);
    if (!session) {
      session = new LinkSession(
        { ...this.parts, mesh: this.mesh, onCaughtUp: (workspaces) => this.caughtUp(workspaces) },
        address,
      );
      this.sessions.set(address, session);
      if (this.isClosed) void session.close();
    }
    return session;
  }

  /** Calls back, in this process, after each round with the workspaces that it left caught up. */
  onCaughtUp(listener: (workspaces: readonly Workspace[]) => void): void {
    this.listeners.push(listener);
  }

  /** With no worker to keep the node current, makes one bounded exchange. A failure shows in the read's freshness. */
  async beforeRead(): Promise<void> {
    const links = this.parts.links.all();
    if (links.length === 0) return;
    const worker = this.parts.worker();
    if (worker === "elsewhere") return;
    await this.oneShot(
      links.filter((link) => !worker || this.session(link.address).rounds === 0),
      { thorough: true },
    );
  }

  /**
   * Spreads a frame that is on disk here. In a quorum it waits for W copies or the deadline. Otherwise it leaves the
   * frame to the worker, unless there is none or the caller wants it pushed before it returns.
   */
  async afterWrite(workspace: Workspace, position: Position, mode: "push" | "background" | "local"): Promise<Copies> {
    const { store, frames } = this.parts;
    const all = this.parts.links.all();
    const quorum = quorumOf(store, all);
    if ((all.length === 0 && !quorum) || frames.logOf(workspace)?.local) return { copies: 1, required: 1 };
    const required = quorum?.writes ?? 1;
    if (mode === "local") return { copies: 1, required };

    const goal: Goal = { workspaces: [workspace], isMet: ({ confirmed }) => (confirmed?.position ?? 0) >= position };
    const counts = ({ last }: CatchUpResult): boolean =>
      (last.outcomes.get(workspace)?.confirmed?.position ?? 0) >= position;
    if (quorum && required > 1) {
      const isEnough = (peers: ReadonlySet<Fingerprint>): boolean => peers.size + 1 >= required;
      const { peers, failure } = await this.poll({
        links: quorum.peers,
        goal,
        timeoutMs: deadlineFor(quorum.peers),
        counts,
        isEnough,
      });
      return { copies: peers.size + 1, required, cause: failure?.error };
    }
    if (mode === "background" && this.parts.worker()) return { copies: 1, required };
    const { peers } = await this.oneShot(linksFor(this.parts, workspace, all), goal, counts);
    return { copies: peers.size + 1, required };
  }

  /** Catches up with enough nodes to see every confirmed write: N − W + 1 in a quorum, else one that this node dials. */
  async catchUp(workspaces: readonly Workspace[]): Promise<CatchUp> {
    const { store, frames, links, membership } = this.parts;
    const result = await this.catchUpWithLinks(workspaces);
    const gaps = result.reached && ownGaps(this.parts);
    if (!gaps) return result;
    // A link has just brought these workspaces and the roster. A node that never served has no members to learn of.
    const dialled = links.fingerprints();
    const left = {
      ...gaps,
      awaited: gaps.awaited.filter((node) => !dialled.includes(node)),
      isRosterCurrent: gaps.isRosterCurrent || dialled.length > 0 || setting(store, "served") === null,
    };
    const roster = membership.roster();
    if (workspaces.every((name) => frames.logOf(name)?.local || vouchesFor(left, roster, name))) return result;
    return { reached: false, link: undefined, error: stillRefilling("This node", left, roster) };
  }

  private async catchUpWithLinks(workspaces: readonly Workspace[]): Promise<CatchUp> {
    const all = this.parts.links.all();
    const quorum = quorumOf(this.parts.store, all);
    const replicated = workspaces.filter((workspace) => linksFor(this.parts, workspace, all).length > 0);
    if (replicated.length === 0) return { reached: true };
    const hasAll = ({ last }: CatchUpResult): boolean =>
      replicated.every(
        (workspace) => last.outcomes.get(workspace)?.isPulled && !last.outcomes.get(workspace)?.isRefused,
      );
    const goal: Goal = { workspaces: replicated, isMet: (outcome) => outcome.isPulled && !outcome.isFilling };
    if (quorum) return this.catchUpWithQuorum(quorum, goal, hasAll);

    const { key, membership } = this.parts;
    const roster = membership.roster();
    let isAwaited = false;
    const counts = (result: CatchUpResult, link: Link): boolean => {
      const { standing, outcomes, isFresh } = result.last;
      const { refilling } = standing;
      if (!refilling || !replicated.some((workspace) => outcomes.get(workspace)?.isPartial))
        return hasAll(result) && isFresh;
      isAwaited ||= !refilling.isRosterCurrent || refilling.awaited.includes(key.fingerprint);
      throw stillRefilling(link.fingerprint ? roster.nameOf(link.fingerprint) : link.address, refilling, roster);
    };
    // The peer may spend a deadline of its own on its quorum.
    const timeoutMs = deadlineFor(all) + (all.some((link) => link.remote?.quorum) ? LIMITS.quorumDeadlineMs : 0);
    const ask = (wanted: Goal): Promise<Poll> =>
      this.poll({ links: all, goal: wanted, timeoutMs, counts, isEnough: (reached) => reached.size > 0 });
    let poll = await ask({ ...goal, fresh: true });
    if (poll.peers.size === 0 && isAwaited) {
      // This may be the last node that the peer waits for, and it counts only once it has sent everything.
      await this.poll({ links: all, goal: { thorough: true }, timeoutMs, counts: () => true, isEnough: () => false });
      poll = await ask({ ...goal, fresh: true });
    }
    return poll.peers.size > 0 ? { reached: true } : missed(poll.failure, all);
  }

  /** Exchanges with every link until each is caught up or has failed. */
  async syncAll({ reseed = false } = {}): Promise<SyncReport> {
    const { links, clock } = this.parts;
    const report: SyncReport = { pushed: 0, pulled: 0, reseeded: false, failures: [] };
    // One at a time, so that a frame which several peers have comes whole from only one. Known keys come first: their
    // rosters may vouch for the others.
    for (const { address } of links.all().sort((a, b) => Number(!a.fingerprint) - Number(!b.fingerprint))) {
      const session = this.session(address);
      const add = ({ pushed, pulled, reseeded }: CatchUpResult): void => {
        report.pushed += pushed;
        report.pulled += pulled;
        report.reseeded ||= reseeded;
      };
      try {
        let result = await keepAlive(clock, catchUp(session, { thorough: true }));
        add(result);
        if (reseed && session.peer) {
          links.startReseed(address, session.peer, "asked");
          result = await keepAlive(clock, catchUp(session, { thorough: true }));
          add({ ...result, reseeded: true });
        }
        report.failures.push(...result.faults.values());
      } catch (error) {
        report.failures.push(asFleetmemError(error));
      }
    }
    return report;
  }

  /** One bounded exchange with every link, as after a change to the roster or before the worker's process ends. */
  async flush({ onlyIfPending = false } = {}): Promise<void> {
    const links = this.parts.links
      .all()
      .filter((link) => !onlyIfPending || pendingFor(this.parts, link.fingerprint) > 0);
    await this.oneShot(links, { isMet: (outcome) => outcome.isPushed });
  }

  /**
   * Catches up with every link at once, for as long as that takes. A link that fails is tried again only if the last
   * try moved something. Returns the links that were left level.
   */
  async finish(): Promise<Link[]> {
    const finishOne = async (link: Link): Promise<Link[]> => {
      const session = this.session(link.address);
      for (let moved = -1; moved < session.moved; ) {
        moved = session.moved;
        const result = await catchUp(session, { thorough: true }).catch(() => undefined);
        if (result) return result.faults.size === 0 ? [link] : [];
      }
      return [];
    };
    return (await keepAlive(this.parts.clock, Promise.all(this.parts.links.all().map(finishOne)))).flat();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.mesh.close();
    await Promise.all([...this.sessions.values()].map((session) => session.close()));
  }

  private async catchUpWithQuorum(
    quorum: Quorum,
    goal: Goal,
    hasAll: (result: CatchUpResult) => boolean,
  ): Promise<CatchUp> {
    const { store, links } = this.parts;
    const isSelfSettled = (): boolean => isSettled(store, quorumOf(store, links.all()));
    const isEnough = (peers: ReadonlySet<Fingerprint>): boolean =>
      peers.size + Number(isSelfSettled()) >= quorum.readers;
    if (isEnough(new Set())) return { reached: true };
    for (;;) {
      const wasSettled = isSelfSettled();
      const { peers, failure } = await this.poll({
        links: quorum.peers,
        // Only a catch-up of everything settles this node.
        goal: wasSettled ? goal : { ...goal, workspaces: undefined },
        timeoutMs: deadlineFor(quorum.peers),
        counts: (result) => hasAll(result) && result.last.standing.settled,
        isEnough,
      });
      if (isEnough(peers)) return { reached: true };
      // One more try, if it was this very poll that showed the node its changed history.
      if (!wasSettled || isSelfSettled()) return missed(failure, quorum.peers);
    }
  }

  private oneShot(links: readonly Link[], goal: Goal, counts: PollOrder["counts"] = () => true): Promise<Poll> {
    const ready = links.filter((link) => !this.parts.links.isBackingOff(link));
    return this.poll({ links: ready, goal, timeoutMs: LIMITS.oneShotMs, counts, isEnough: () => false });
  }

  /** Pursues a goal on several links at once, until enough have met it, all have ended, or the time is up. */
  private async poll({ links, goal, timeoutMs, counts, isEnough }: PollOrder): Promise<Poll> {
    const poll: Poll = { peers: new Set(), failure: undefined };
    if (links.length === 0) return poll;
    const silent = new Map(links.map(({ address }) => [this.session(address), this.session(address).rounds]));
    let isOver = false;
    const ended = new Promise<true>((resolve) => {
      const tries = links.map(async (link) => {
        const session = this.session(link.address);
        try {
          const result = await catchUp(session, { ...goal, isAbandoned: () => isOver });
          const [error] = result.faults.values();
          if (counts(result, link) && session.peer && !isOver) poll.peers.add(session.peer);
          else if (error) throw error;
          if (!isOver && isEnough(poll.peers)) resolve(true);
        } catch (error) {
          poll.failure ??= { link, error: asFleetmemError(error) };
        }
      });
      void Promise.all(tries).then(() => resolve(true));
    });
    const isInTime = await within(this.parts.clock, timeoutMs, ended);
    isOver = true;
    this.wasCutShort ||= !isInTime;
    for (const [session, rounds] of isInTime ? [] : silent) {
      // Recorded, so that the next command does not wait for a hanging peer again.
      if (session.rounds === rounds && !session.isMerelySlow(timeoutMs))
        session.noteFailure(unreachable(session.address, "it did not answer in time"));
    }
    return poll;
  }

  private caughtUp(workspaces: readonly Workspace[]): void {
    for (const listener of this.listeners) listener(workspaces);
  }
}

function missed(failure: Poll["failure"], links: readonly Link[]): CatchUp {
  const link = failure?.link ?? links[0];
  const error =
    failure?.error ?? unreachable(link?.address ?? "a quorum", "it did not confirm in time that it is current");
  return { reached: false, link, error };
}
