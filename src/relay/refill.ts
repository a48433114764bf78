import type { Uses } from "../call/parts.js";
import { LIMITS } from "../limits.js";
import type { Database, Query } from "../log/postgres/database.js";
import type { Fingerprint } from "../names.js";
import type { Roster } from "../roster/roster.js";
import {
  afterHearing,
  isListeningFor,
  type PendingRefill,
  pendingRefillOf,
  type RefillChange,
  type RefillState,
  type Topology,
} from "../sync/protocol/refill.js";
import type { Refill } from "../sync/server/host.js";
import { visitorsIn } from "./edge-activity.js";
import { lockSettings, readSettings, saveSettings } from "./settings.js";

interface RefillParts extends Uses<"clock" | "key"> {
  database: Database;
  roster(): Promise<Roster>;
  onError(error: unknown): void;
}

/** The rules of sync/protocol/refill.ts, applied to a database that replicas share. */
export class RelayRefill implements Refill {
  private last: { state: Promise<RefillState>; readAt: number } | undefined;

  constructor(private readonly parts: RefillParts) {}

  async isListeningFor(peer: Fingerprint): Promise<boolean> {
    return isListeningFor(await this.state(), peer);
  }

  async pending(): Promise<PendingRefill | undefined> {
    const state = await this.state();
    if (state.refillingSince === null) return undefined;
    return pendingRefillOf(state, await this.topologyIn(this.parts.database.query, await this.parts.roster()));
  }

  heard(peer: Fingerprint, knewUs: boolean): Promise<void> {
    return this.change((state, topology) => afterHearing(state, topology, peer, knewUs)).catch(this.parts.onError);
  }

  async change(change: RefillChange): Promise<void> {
    // Before the transaction, since it needs a connection of its own.
    const roster = await this.parts.roster();
    await this.parts.database.transaction(async (query) => {
      await lockSettings(query);
      const { refillingSince, refill } = change(await readSettings(query), await this.topologyIn(query, roster));
      await saveSettings(query, { refillingSince, refill });
    });
    this.last = undefined;
  }

  /** Every exchange asks, so the usual answer, that nothing was lost, is kept for a moment. */
  private async state(): Promise<RefillState> {
    const { database, clock } = this.parts;
    const isRecent = this.last && Math.abs(clock.now() - this.last.readAt) < LIMITS.refillCheckMs;
    const known = isRecent ? await this.last?.state.catch(() => undefined) : undefined;
    if (known?.refillingSince === null) return known;
    this.last = { state: readSettings(database.query), readAt: clock.now() };
    return this.last.state;
  }

  private async topologyIn(query: Query, roster: Roster): Promise<Topology> {
    const visitors = await visitorsIn(query);
    const self = this.parts.key.fingerprint;
    return { self, roster, links: [], isInQuorum: false, hasServed: true, visitors, nowMs: this.parts.clock.now() };
  }
}
