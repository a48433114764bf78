import { asFleetmemError, type FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { FrameLog } from "../../log/port.js";
import type { Fingerprint, LogId, Position, Workspace } from "../../names.js";
import { setting } from "../../store/settings.js";
import { leadOf } from "../peers/lead.js";
import type { Link } from "../peers/links.js";
import { noteHeard, type RefillParts } from "../peers/local-refill.js";
import { clearUnsettled } from "../peers/quorum.js";
import { exchangeInPages, longPoll } from "../protocol/long-lists.js";
import type { Mesh } from "../protocol/mesh.js";
import { faultOf, type Request, type Response } from "../protocol/messages.js";
import { unreachable } from "../transports/transport.js";
import { callPeer, identifyMember } from "./calls.js";
import { Channel, type Dialer } from "./channel.js";
import { Exchange, type Round, type RoundScope } from "./exchange.js";

export interface SessionParts extends Dialer, RefillParts {
  log: FrameLog;
  mesh: Mesh;
  /** Called after each round that the peer answered. */
  onCaughtUp(): void;
}

function merge(a: RoundScope, b: RoundScope): RoundScope {
  const workspaces = a.workspaces && b.workspaces && [...new Set([...a.workspaces, ...b.workspaces])];
  return { workspaces, fresh: a.fresh || b.fresh, thorough: a.thorough || b.thorough };
}

interface Pinned {
  peer: Fingerprint;
  channel: Channel;
  exchange: Exchange;
}

/** One link in one process. Rounds run one at a time, and callers that arrive during one share the next. */
export class LinkSession {
  /** Rounds that have ended, well or badly. */
  rounds = 0;
  /** Frames and bodies that those rounds have moved, either way. */
  moved = 0;
  private pinned: Pinned | undefined;
  private pinning: Channel | undefined;
  private running: Promise<unknown> = Promise.resolve();
  private next: { scope: RoundScope; round: Promise<Round> } | undefined;
  private lastRoundMs = Number.POSITIVE_INFINITY;
  private roundSince: number | undefined;
  private isClosed = false;

  constructor(
    private readonly parts: SessionParts,
    readonly address: string,
  ) {}

  get peer(): Fingerprint | undefined {
    return this.pinned?.peer;
  }

  /** A round that starts after this call, so it reflects everything that happened before. */
  round(scope: RoundScope): Promise<Round> {
    if (this.next) {
      this.next.scope = merge(this.next.scope, scope);
      return this.next.round;
    }
    const next: { scope: RoundScope; round: Promise<Round> } = {
      scope,
      round: this.running.then(() => {
        this.next = undefined;
        return this.run(next.scope);
      }),
    };
    this.next = next;
    this.running = next.round.catch(() => {});
    return next.round;
  }

  /** Resolves once the rounds that were asked for so far have ended. */
  idle(): Promise<unknown> {
    return this.running;
  }

  /** Waits for the peer's news. Returns the workspaces that need a round for it, or undefined if the time ran out. */
  async waitForNews(timeoutMs: number): Promise<Workspace[] | undefined> {
    try {
      const { channel, exchange } = await this.connect();
      const { parts } = this;
      const request = {
        type: "wait" as const,
        seen: [...exchange.seen.values()],
        links: this.unlessLead(parts.links.fingerprints()),
        timeoutMs,
        maxBytes: this.isSecondPath() ? undefined : channel.size.bytes,
      };
      const answer = await longPoll(request, parts.clock, (wait) => callPeer(channel, parts, wait, timeoutMs));
      if (answer.changed.length === 0) return undefined;
      // In turn with the rounds, which read and move the same cursors.
      const taking = this.running.then(() => this.link() && exchange.takeNews(answer));
      this.running = taking.catch(() => {});
      const { stored, behind } = await taking;
      this.moved += stored;
      if (stored > 0) parts.onCaughtUp();
      return behind;
    } catch (error) {
      throw this.noteFailure(error);
    }
  }

  /** A peer that dials this node too pushes its own news, unless it is the lead. */
  isSecondPath(): boolean {
    const { fingerprint, remote } = this.link();
    return Boolean(remote?.links.includes(this.parts.key.fingerprint)) && fingerprint !== leadOf(this.parts);
  }

  /** The nodes whose frames the peer probably has already. */
  peerLinks(): Fingerprint[] {
    return this.unlessLead(this.link().remote?.links ?? []);
  }

  /** How long a round may be expected to take: as long as the last did, or as the one under way has already. */
  expectedMs(): number {
    return Math.max(this.lastRoundMs, this.roundSince === undefined ? 0 : this.parts.clock.now() - this.roundSince);
  }

  /** The nodes that share the workspace and call the peer. Only for a peer with the capability "visitors". */
  async visitors(workspace: Workspace, nodes?: readonly Fingerprint[]): Promise<Response<"visitors">["visitors"]> {
    const { channel } = await this.connect();
    return (await callPeer(channel, this.parts, { type: "visitors", workspace, nodes: nodes && [...nodes] })).visitors;
  }

  /** The peer's key. A quorum peer that has never answered is asked for it. */
  async identify(): Promise<Fingerprint> {
    return (await this.connect()).peer;
  }

  /** Release 1 refuses this as malformed. */
  async vote(request: Request<"vote">): Promise<Response<"vote">> {
    return callPeer((await this.connect()).channel, this.parts, request);
  }

  /** Whether the link's round trip is reason enough for an exchange to outlast `timeoutMs`. */
  isMerelySlow(timeoutMs: number): boolean {
    const roundTripMs = this.pinned?.channel.roundTripMs ?? this.parts.links.at(this.address)?.remote?.roundTripMs ?? 0;
    return roundTripMs * LIMITS.deadlineRoundTrips > timeoutMs;
  }

  noteFailure(error: unknown): FleetmemError {
    const failure = asFleetmemError(error);
    // On a full disk the note cannot be kept either. The caller still gets the first failure.
    if (!this.isClosed) this.parts.links.failed(this.address, failure).catch(() => {});
    return failure;
  }

  /** Resolves once no round is touching the database. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.pinned?.channel.close();
    this.pinning?.close();
    await this.running;
  }

  /** The lead and this node keep their links from each other, so that each sends whole what third nodes wrote. */
  private unlessLead(links: Fingerprint[]): Fingerprint[] {
    return links.length >= LIMITS.linksForLead && this.peer === leadOf(this.parts) ? [] : links;
  }

  private link(): Link {
    const link = this.isClosed ? undefined : this.parts.links.at(this.address);
    if (!link) throw unreachable(this.address, "the link was removed");
    return link;
  }

  private async connect(): Promise<Pinned> {
    const { parts } = this;
    let link = this.link();
    if (!link.fingerprint) {
      this.pinning = new Channel(parts, link);
      const target = await identifyMember(this.pinning, parts);
      await parts.store.writeAsync(() => parts.links.pin(target));
      link = this.link();
    }
    const peer = link.fingerprint as Fingerprint;
    if (this.pinned?.peer === peer && this.pinned.channel.target.transport === link.transport) return this.pinned;
    this.pinned?.channel.close();
    const channel = new Channel(parts, link);
    const exchange = new Exchange({
      pair: { log: parts.log, self: parts.key.fingerprint, peer, mesh: parts.mesh },
      roster: () => parts.membership.roster(),
      ownLinks: () => this.unlessLead(parts.links.fingerprints()),
      peerLinks: () => this.peerLinks(),
      lastConfirmed: (workspace) => parts.links.progressIn(peer, workspace),
      messageBytes: () => channel.size.bytes,
      call: (request) => exchangeInPages(request, (page) => callPeer(channel, parts, page)),
    });
    this.pinned = { peer, channel, exchange };
    return this.pinned;
  }

  private async run(scope: RoundScope): Promise<Round> {
    const { store, links, clock } = this.parts;
    const since = clock.now();
    this.roundSince = since;
    try {
      const { peer, channel, exchange } = await this.connect();
      const startedAt = clock.now();
      const unsettledSince = setting(store, "unsettledSince");
      const round = await exchange.round(scope);
      this.moved += round.pushed + round.pulled + round.filled;
      if (this.isReseedDue()) {
        for (const outcome of round.outcomes.values()) outcome.isPulled = false;
        round.isReseeding = true;
        await store.writeAsync(() => links.startReseed(this.address, peer, "absence"));
      }

      const outcomes = [...round.outcomes];
      const news = outcomes.map(([workspace, { confirmed, fault, isPulled, isRefused, isPartial }]) => ({
        read: confirmed ?? { workspace, logId: "" as LogId, position: 0 as Position },
        caughtUpAt: isPulled && !isRefused && !isPartial ? startedAt : null,
        error: fault ? faultOf(fault) : null,
      }));
      const clockLeadSec = Math.trunc((round.peerNowMs - clock.now()) / 1000);
      const isComplete = !scope.workspaces && !round.hasOthers && outcomes.every(([, outcome]) => outcome.isPulled);
      await store.writeNote(() => {
        links.answered(
          this.address,
          peer,
          { ...round.peerState, clockLeadSec, roundTripMs: channel.roundTripMs },
          news,
        );
        if (isComplete) links.caughtUp(this.address, round.peerState.refilling ? null : startedAt, unsettledSince);
        clearUnsettled(store, () => links.all());
      });
      if (isComplete) await noteHeard(this.parts, peer, true);
      this.parts.onCaughtUp();
      this.lastRoundMs = Math.abs(clock.now() - since);
      return round;
    } catch (error) {
      this.lastRoundMs = Number.POSITIVE_INFINITY;
      throw this.noteFailure(error);
    } finally {
      this.rounds++;
      this.roundSince = undefined;
    }
  }

  /** A node that was away for longer than the retention window reads everything again. */
  private isReseedDue(): boolean {
    const { lastSyncAt, reseeding } = this.link();
    return (
      !reseeding && lastSyncAt !== null && this.parts.clock.now() - lastSyncAt > setting(this.parts.store, "retention")
    );
  }
}
