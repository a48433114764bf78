import { type Cancel, isoTime } from "../clock.js";
import { LIMITS } from "../limits.js";
import { framesBehind, presentVisitors } from "../sync/peers/edge-lag.js";
import { type LagParts, logsSharedWith, pendingFor } from "../sync/peers/freshness.js";

export interface TrendPoint {
  at: string;
  /** Frames stored since the sample before, from any node. */
  writes: number;
  /** Frames that the peer furthest behind had yet to confirm. */
  lag: number;
}

/** Samples of the last hour, oldest first. They are kept in memory, so that an idle node does not write to its disk. */
export class Trend {
  readonly points: TrendPoint[] = [];
  private stored: number;
  private cancel: Cancel;
  private edges = { basis: "", lag: 0 };

  constructor(private readonly parts: LagParts) {
    this.stored = this.framesStored();
    this.cancel = this.schedule();
  }

  stop(): void {
    this.cancel();
  }

  private schedule(): Cancel {
    const tick = (): void => {
      this.cancel = this.schedule();
      try {
        this.parts.store.read(() => this.sample());
      } catch {
        // The page's own calls meet the same fault, and report it.
      }
    };
    return this.parts.clock.after(LIMITS.trendSampleMs, tick, { background: true });
  }

  private framesStored(): number {
    return this.parts.frames.logs().reduce((sum, { position }) => sum + position, 0);
  }

  private sample(): void {
    const { parts } = this;
    const roster = parts.membership.roster();
    const logs = logsSharedWith(parts, null);
    const stored = this.framesStored();
    const visitors = presentVisitors(parts.links.visitors(), roster, parts.clock.now());
    // While nothing is stored and nobody calls, no edge's lag moves.
    const basis = [stored, logs.length, ...visitors.map(({ lastSeenAt }) => lastSeenAt)].join();
    if (basis !== this.edges.basis) {
      const peers = visitors.map(({ peer }) => peer);
      const behind = [...framesBehind(parts.store, roster, peers, logs).values()];
      this.edges = { basis, lag: behind.reduce((most, count) => Math.max(most, count), 0) };
    }
    const lag = Math.max(this.edges.lag, ...parts.links.all().map((link) => pendingFor(parts, link.fingerprint, logs)));
    this.points.push({ at: isoTime(parts.clock.now()), writes: Math.max(stored - this.stored, 0), lag });
    if (this.points.length > LIMITS.trendSamples) this.points.shift();
    this.stored = stored;
  }
}
