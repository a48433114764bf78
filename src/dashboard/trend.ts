import { type Cancel, isoTime } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { Parts } from "../operations/parts.js";
import { logsSharedWith, pendingFor } from "../sync/freshness.js";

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

  constructor(private readonly parts: Parts) {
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
    const edges = parts.links.visitors().flatMap(({ peer }) => (roster.isAdmitted(peer) ? [peer] : []));
    const peers = new Set([...parts.links.all().map(({ fingerprint }) => fingerprint), ...edges]);
    const lag = Math.max(0, ...[...peers].map((peer) => pendingFor(parts, peer, logs)));
    const stored = this.framesStored();
    this.points.push({ at: isoTime(parts.clock.now()), writes: Math.max(stored - this.stored, 0), lag });
    if (this.points.length > LIMITS.trendSamples) this.points.shift();
    this.stored = stored;
  }
}
