import pLimit, { type LimitFunction } from "p-limit";
import { type Clock, sleep } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { LogHead } from "../../log/port.js";
import type { Fingerprint, Workspace } from "../../names.js";
import type { Part } from "../protocol/messages.js";

interface PeerQueues {
  open: { exchange: number; wait: number };
  light: LimitFunction;
  bulk: LimitFunction;
}

/** Runs one stretch of a request's work when its turn comes. */
export type Turn = <T>(isBulk: boolean, work: () => Promise<T>) => Promise<T>;

const MOST_OPEN = { exchange: LIMITS.peerExchangesOpen, wait: LIMITS.peerWaitsOpen };

/**
 * Shares a listener among its peers. Light work waits only behind the same peer's. Bulk work, as of an import or a
 * catch-up, joins one queue in which a peer has one place, so peers take turns and light work passes between them.
 */
export class PeerScheduler {
  private readonly byPeer = new Map<Fingerprint, PeerQueues>();
  private readonly bulkQueue = pLimit(LIMITS.bulkTurnsAtOnce);

  constructor(private readonly clock: Clock) {}

  async admit<T>(peer: Fingerprint, kind: "exchange" | "wait", answer: (turn: Turn) => Promise<T>): Promise<T> {
    const queues = this.byPeer.get(peer) ?? {
      open: { exchange: 0, wait: 0 },
      light: pLimit(LIMITS.peerTurnsAtOnce),
      bulk: pLimit(1),
    };
    if (queues.open[kind] >= MOST_OPEN[kind]) {
      throw new FleetmemError(
        "rate_limited",
        `This node already has ${MOST_OPEN[kind]} ${kind} requests open at the peer.`,
        "Try again. Keep `fleetmem serve` running here, so that commands leave the syncing to it.",
      );
    }
    this.byPeer.set(peer, queues);
    queues.open[kind]++;
    try {
      return await answer((isBulk, work) => (isBulk ? queues.bulk(() => this.runBulk(work)) : queues.light(work)));
    } finally {
      queues.open[kind]--;
      if (queues.open.exchange + queues.open.wait === 0) this.byPeer.delete(peer);
    }
  }

  /** On SQLite a turn never waits for I/O, so the pause is what lets other peers' requests be read. */
  private runBulk<T>(work: () => Promise<T>): Promise<T> {
    return this.bulkQueue(() => sleep(this.clock, 0).then(work));
  }
}

export function isBulkPush(parts: readonly Part[]): boolean {
  const entries = parts.flatMap(({ batch }) => batch?.entries ?? []);
  const bodies = [
    ...entries.flatMap((entry) => (typeof entry === "string" ? [] : entry.bodies)),
    ...parts.flatMap((part) => part.bodies?.map(({ bytes }) => bytes) ?? []),
  ];
  const bytes = bodies.reduce((sum, body) => sum + (body?.length ?? 0), 0);
  return Math.max(entries.length, bodies.length) > LIMITS.lightEntries || bytes > LIMITS.lightBytes;
}

export function isBulkPull(parts: readonly Part[], heads: ReadonlyMap<Workspace, LogHead>): boolean {
  const behind = parts.reduce((sum, { workspace, cursors }) => {
    const head = heads.get(workspace);
    const read = cursors.find(({ logId }) => logId === head?.logId)?.position ?? 0;
    return sum + Math.abs((head?.position ?? 0) - read);
  }, 0);
  return behind > LIMITS.lightEntries;
}
