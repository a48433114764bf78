import { keepAlive } from "../../clock.js";
import { asFleetmemError, type FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Fingerprint, Position, Workspace } from "../../names.js";
import { type LagParts, linksFor, pendingFor } from "../peers/freshness.js";
import { leadOf } from "../peers/lead.js";
import type { Link } from "../peers/links.js";
import { isInQuorum, quorumOf } from "../peers/quorum.js";
import { Mesh } from "../protocol/mesh.js";
import type { Vault } from "../vaults/state.js";
import type { Vaults } from "../vaults/vaults.js";
import { type CatchUpGoal, type CatchUpResult, catchUp } from "./catch-up.js";
import { type CatchUp, catchUpForRead } from "./fresh-read.js";
import { LinkSession, type SessionParts } from "./link-session.js";
import { deadlineFor, type Poll, Poller, type PollOptions } from "./poll.js";

export interface ReplicationParts extends Omit<SessionParts, "onCaughtUp" | "mesh">, LagParts {
  vaults: Vaults;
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

export interface SyncReport {
  pushed: number;
  pulled: number;
  reseeded: boolean;
  failures: FleetmemError[];
}

/** When this node talks to its links and vaults, and how long a caller waits for it. No call here blocks without a bound. */
export class Replication {
  readonly mesh: Mesh;
  readonly poller: Poller;
  private readonly sessions = new Map<string, LinkSession>();
  private readonly listeners: (() => void)[] = [];
  private lastWrite: { workspace: Workspace; position: Position } | undefined;
  private isClosed = false;

  constructor(private readonly parts: ReplicationParts) {
    const { clock, links, store } = parts;
    this.poller = new Poller(clock, (address) => this.session(address));
    parts.vaults.onCaughtUp = () => this.tellListeners();
    this.mesh = new Mesh(clock, { peers: () => links.fingerprints(), isInQuorum: () => isInQuorum(store) });
  }

  session(address: string): LinkSession {
    let session = this.sessions.get(address);
    if (!session) {
      const onCaughtUp = (): void => this.tellListeners();
      session = new LinkSession({ ...this.parts, mesh: this.mesh, onCaughtUp }, address);
      this.sessions.set(address, session);
      if (this.isClosed) void session.close();
    }
    return session;
  }

  lead(): Fingerprint | undefined {
    return leadOf(this.parts);
  }

  /** Calls back, in this process, after each round that the peer answered. */
  onCaughtUp(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** With no worker to keep the node current, makes one bounded exchange. A failure shows in the read's freshness. */
  beforeRead(): Promise<unknown> {
    return this.withVaults(this.beforeReadByLinks(), (vaults) => this.parts.vaults.beforeRead(vaults));
  }

  /** Whether there is anyone to sync with. */
  hasPeers(): boolean {
    return this.parts.links.all().length > 0 || this.parts.vaults.all().length > 0;
  }

  private async beforeReadByLinks(): Promise<void> {
    const links = this.parts.links.all();
    if (links.length === 0) return;
    const worker = this.parts.worker();
    if (worker === "elsewhere") return;
    await this.oneShot(
      links.filter((link) => !worker || this.session(link.address).rounds === 0),
      { thorough: true },
    );
  }

  /** One bounded exchange, also beside a worker, which may not yet have fetched what another node has just written. */
  async exchangeNow(): Promise<void> {
    await this.withVaults(this.exchangeWithLinks(), (vaults) => this.parts.vaults.oneShot(vaults));
  }

  exchangeWithLinks(): Promise<unknown> {
    return this.oneShot(this.parts.links.all(), { thorough: true });
  }

  /**
   * Replicates a frame that is on disk here. In a quorum it waits for W copies or the deadline. Otherwise it leaves the
   * frame to the worker, unless there is none or the caller wants it pushed before it returns.
   */
  async afterWrite(workspace: Workspace, position: Position, mode: "push" | "background" | "local"): Promise<Copies> {
    const { store, frames, vaults } = this.parts;
    const inVault = mode === "local" ? [] : vaults.of(workspace);
    // Even a pushed write is left to the worker, which gathers it with others.
    if (inVault.length > 0 && !this.parts.worker()) await vaults.afterWrite(inVault);
    const all = this.parts.links.all();
    const quorum = quorumOf(store, all);
    if ((all.length === 0 && !quorum) || frames.logOf(workspace)?.local) return { copies: 1, required: 1 };
    const required = quorum?.writes ?? 1;
    if (mode === "local") return { copies: 1, required };

    const goal: CatchUpGoal = {
      workspaces: [workspace],
      isMet: ({ confirmed }) => (confirmed?.position ?? 0) >= position,
    };
    const counts = ({ last }: CatchUpResult): boolean =>
      (last.outcomes.get(workspace)?.confirmed?.position ?? 0) >= position;
    if (quorum && required > 1) {
      const isEnough = (peers: ReadonlySet<Fingerprint>): boolean => peers.size + 1 >= required;
      const { peers, failure } = await this.poller.poll({
        links: quorum.peers,
        goal,
        timeoutMs: deadlineFor(quorum.peers),
        counts,
        isEnough,
        // The worker sends a run of writes to the other members in batches. With other writers about, a peer that
        // lacked their frames would need a second round.
        first: this.continuesRun(workspace, position) && this.parts.worker() === "here" ? required - 1 : undefined,
      });
      return { copies: peers.size + 1, required, cause: failure?.error };
    }
    if (mode === "background" && this.parts.worker()) return { copies: 1, required };
    const { peers } = await this.oneShot(linksFor(this.parts, workspace, all), goal, counts);
    return { copies: peers.size + 1, required };
  }

  /** Gives unsent frames one bounded chance to leave, unless a worker will send them. */
  async pushUnlessWorker(): Promise<void> {
    if (this.hasPeers() && !this.parts.worker()) await this.flush({ onlyIfPending: true });
  }

  /** Catches up as far as a fresh read needs. */
  catchUp(workspaces: readonly Workspace[]): Promise<CatchUp> {
    const { vaults } = this.parts;
    const byLinks = catchUpForRead({ ...this.parts, poller: this.poller }, workspaces);
    const inVault = vaults.of(...workspaces);
    if (inVault.length === 0) return byLinks;
    return Promise.all([byLinks, vaults.catchUp(inVault)]).then(([result, error]) =>
      error && result.reached ? { reached: false, link: undefined, error } : result,
    );
  }

  /** Exchanges with every link and vault until each is caught up or has failed. */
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
    for (const { pushed, pulled, error } of await this.parts.vaults.syncAll({ retries: true, anew: reseed })) {
      report.pushed += pushed;
      report.pulled += pulled;
      report.reseeded ||= reseed && !error;
      if (error) report.failures.push(error);
    }
    return report;
  }

  /** One bounded exchange with every link, as after a change to the roster or before the worker's process ends. */
  async flush({ onlyIfPending = false } = {}): Promise<void> {
    const links = this.parts.links
      .all()
      .filter((link) => !onlyIfPending || pendingFor(this.parts, link.fingerprint) > 0);
    const { vaults } = this.parts;
    const byLinks = this.oneShot(links, { isMet: (outcome) => outcome.isPushed });
    await this.withVaults(byLinks, () => vaults.oneShot(vaults.withUnsent()));
  }

  /**
   * Catches up with every link at once, for as long as that takes. A link that fails is tried again only if the last
   * try moved something. Returns the links that were left in sync.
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
    await Promise.all([this.parts.vaults.close(), ...[...this.sessions.values()].map((session) => session.close())]);
  }

  /** Whether a write follows this process's last one directly in its log. */
  private continuesRun(workspace: Workspace, position: Position): boolean {
    const last = this.lastWrite;
    this.lastWrite = { workspace, position };
    return last?.workspace === workspace && last.position + 1 === position;
  }

  private tellListeners(): void {
    for (const listener of this.listeners) listener();
  }

  /** Waits for `byVaults` too, on a node that is in any. */
  private withVaults(byLinks: Promise<unknown>, byVaults: (vaults: Vault[]) => Promise<void>): Promise<unknown> {
    const vaults = this.parts.vaults.all();
    return vaults.length > 0 ? Promise.all([byLinks, byVaults(vaults)]) : byLinks;
  }

  private oneShot(
    links: readonly Link[],
    goal: CatchUpGoal,
    counts: PollOptions["counts"] = () => true,
  ): Promise<Poll> {
    const ready = links.filter((link) => !this.parts.links.isBackingOff(link));
    return this.poller.poll({ links: ready, goal, timeoutMs: LIMITS.oneShotMs, counts, isEnough: () => false });
  }
}
