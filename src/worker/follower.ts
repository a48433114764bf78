import { type Cancel, type Clock, jittered, type Random } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { FrameLog } from "../log/port.js";
import type { Fingerprint, LogId, Position, Workspace } from "../names.js";
import { type CatchUpGoal, catchUp } from "../sync/client/catch-up.js";
import type { LinkSession } from "../sync/client/link-session.js";
import { isServedBy } from "../sync/peers/lead.js";
import { backoffMs, type Links } from "../sync/peers/links.js";
import { echoDelayMs } from "../sync/protocol/mesh.js";
import { isProbablyHeld } from "../sync/protocol/sending.js";
import type { Rotas } from "./rota.js";

export interface FollowerParts {
  log: FrameLog;
  links: Links;
  self: Fingerprint;
  clock: Clock;
  random: Random;
}

/** Keeps one link in sync: pulls on a hint and on a timer regardless, and pushes when a local log grows. */
export class Follower {
  private isStopped = false;
  private isUp = false;
  private wake: Cancel = () => {};
  private readonly grown = new Set<Workspace>();
  private readonly echoes = new Set<Workspace>();
  /** How far each log has been looked through for the next echo. In a mesh every append would read it all again. */
  private readonly probablyHeld = new Map<LogId, number>();
  private isPushing = false;
  private isToLead = false;
  private cancelEcho: Cancel | undefined;

  constructor(
    private readonly parts: FollowerParts,
    private readonly session: LinkSession,
    private readonly rotas: Rotas,
  ) {
    void this.follow();
  }

  /** A local log has grown. */
  notice(workspace: Workspace, lead: Fingerprint | undefined): void {
    this.isToLead = lead !== undefined && lead === this.session.peer;
    if (lead && this.isUp && this.isServedBy(lead)) this.echo(workspace);
    else {
      this.grown.add(workspace);
      void this.push();
    }
  }

  stop(): void {
    this.isStopped = true;
    this.cancelEcho?.();
    this.wake();
  }

  private readonly isAbandoned = (): boolean => this.isStopped;

  private async follow(): Promise<void> {
    const { clock, random } = this.parts;
    const { session } = this;
    for (let failures = 0; !this.isStopped; ) {
      try {
        await this.pull({ thorough: true });
        this.isUp = true;
        void this.push();
        const periodMs = jittered(random, LIMITS.longPollMs);
        const startedAt = clock.now();
        for (let leftMs = periodMs; leftMs > 0 && leftMs <= periodMs && this.isUp && !this.isStopped; ) {
          const workspaces = await session.waitForNews(leftMs);
          failures = 0;
          if (!workspaces) break;
          if (workspaces.length > 0) await this.pull({ workspaces });
          leftMs = startedAt + periodMs - clock.now();
        }
      } catch {
        // The session has recorded the failure for `status`.
        this.isUp = false;
        if (!this.isStopped) await this.rest(jittered(random, backoffMs(++failures, LIMITS.workerBackoffMaxMs)));
      }
    }
  }

  private isServedBy(lead: Fingerprint): boolean {
    const { links } = this.parts;
    const link = links.at(this.session.address);
    return link !== undefined && isServedBy(lead, link, links.fingerprints());
  }

  private rest(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      const cancel = this.parts.clock.after(delayMs, resolve, { background: true });
      this.wake = () => {
        cancel();
        resolve();
      };
    });
  }

  /** While the link is down, the next full exchange carries what has gathered. */
  private async push(): Promise<void> {
    if (this.isPushing) return;
    this.isPushing = true;
    while (this.grown.size > 0 && this.isUp && !this.isStopped)
      await (this.isToLead ? this.pushGrown() : this.rotas.pushes.takeUnlessQuiet(() => this.pushGrown()));
    this.isPushing = false;
  }

  private pushGrown(): Promise<boolean> {
    return this.visit(async () => {
      // A write that waits for its copies has started a round of its own.
      await this.session.idle();
      const grown = [...this.grown];
      this.grown.clear();
      const workspaces: Workspace[] = [];
      for (const workspace of grown) {
        const need = await this.needOf(workspace);
        if (need === "now") workspaces.push(workspace);
        if (need === "soon") this.echo(workspace);
      }
      return workspaces;
    });
  }

  /** Catches up on the workspaces that are still due when the turn comes. Says whether there were any. */
  private async visit(due: () => Promise<Workspace[]>): Promise<boolean> {
    try {
      const workspaces = this.isStopped ? [] : await due();
      if (workspaces.length > 0) await catchUp(this.session, { workspaces, isAbandoned: this.isAbandoned });
      return workspaces.length > 0;
    } catch {
      // Recorded by the session. The timer's exchange sends what is left.
      return false;
    }
  }

  private async pull(goal: CatchUpGoal): Promise<void> {
    const { session, isAbandoned } = this;
    const visit = (): Promise<boolean> => catchUp(session, { ...goal, isAbandoned }).then(() => true);
    await (this.isUp && session.isSecondPath() ? this.rotas.repairs.take(visit) : visit());
  }

  private async needOf(workspace: Workspace): Promise<"now" | "soon" | "none"> {
    const { log, links, self } = this.parts;
    const link = links.at(this.session.address);
    const peer = link?.fingerprint;
    const [head] = await log.heads([workspace]);
    if (!peer || !head) return "none";
    const progress = links.progressIn(peer, workspace);
    if (progress?.error) return "soon";
    if (progress?.logId !== head.logId) return "now";
    const seen = this.probablyHeld.get(head.logId) ?? 0;
    const entries = await log.entries(workspace, Math.max(progress.position, seen) as Position, LIMITS.batchEntries);
    const pair = { log, self, peer };
    const peerLinks = this.session.peerLinks();
    if (entries.some((entry) => !isProbablyHeld(pair, peerLinks, entry))) return "now";
    if (entries.every((entry) => entry.source === peer) && entries.length < LIMITS.batchEntries) return "none";
    this.probablyHeld.set(head.logId, entries.at(-1)?.position ?? 0);
    return "soon";
  }

  /** Frames that the peer probably has go later, as ids, so that a mesh does not echo every write at once. */
  private echo(workspace: Workspace): void {
    this.echoes.add(workspace);
    const due = async (): Promise<Workspace[]> => {
      const workspaces = [...this.echoes];
      this.echoes.clear();
      this.probablyHeld.clear();
      this.cancelEcho = undefined;
      return workspaces;
    };
    const send = (): void => void this.rotas.repairs.take(() => this.visit(due));
    const { clock, random, links } = this.parts;
    this.cancelEcho ??= clock.after(echoDelayMs(random, links.fingerprints().length), send, { background: true });
  }
}
