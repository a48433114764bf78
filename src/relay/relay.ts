import type { Caller } from "../call/call.js";
import type { Backend, OperationName, OutputOf } from "../catalog.js";
import { type Environment, hostNameOf, systemEnvironment } from "../environment.js";
import { asFleetmemError, FleetmemError } from "../errors.js";
import { Database } from "../log/postgres/database.js";
import { PostgresLog } from "../log/postgres/log.js";
import { rosterLogOf } from "../roster/grant.js";
import type { Roster } from "../roster/roster.js";
import { locateHome } from "../store/home.js";
import { afterLoss } from "../sync/protocol/refill.js";
import type { Host } from "../sync/server/host.js";
import { SharedChallenges } from "./challenges.js";
import { EdgeActivity } from "./edge-activity.js";
import { identify } from "./identity.js";
import { PostgresInviteBook } from "./invites.js";
import { followPurges, sweepProposals } from "./late-proposals.js";
import { runOnRelay, useAnEdge } from "./operations.js";
import type { RelayParts } from "./parts.js";
import { relayProjector } from "./projector.js";
import { RelayRefill } from "./refill.js";
import { rosterReader } from "./roster.js";
import { readSettings } from "./settings.js";
import { Upkeep } from "./upkeep.js";
import { markVotesLost, relayVoting } from "./voting.js";

export interface RelayOptions extends Partial<Environment> {
  /** A postgres:// URL. */
  store: string;
  /** Where the hub's key is. Default: ~/.fleetmem. */
  home?: string | undefined;
  /** A replica that will answer peers. It founds a hub in an empty database, and does the upkeep. */
  serving?: boolean | undefined;
}

/** One replica of a hub on PostgreSQL. It holds the key and nothing else, so any replica can answer any request. */
export class Relay implements Backend {
  private readonly upkeep: Upkeep;
  private closing: Promise<void> | undefined;

  constructor(readonly parts: RelayParts) {
    this.upkeep = new Upkeep(parts);
  }

  async call<Name extends OperationName>(name: Name, input: unknown, caller: Caller = {}): Promise<OutputOf<Name>> {
    try {
      if (this.closing) throw new FleetmemError("invalid_input", "This hub was closed.", "Open it again.");
      if (caller.scope) throw useAnEdge("serve agents");
      return await runOnRelay(this.parts, name, input, caller);
    } catch (error) {
      throw asFleetmemError(error);
    }
  }

  /** What a PeerServer needs to answer for this hub. */
  host(): Host {
    return this.parts;
  }

  async startServing(): Promise<void> {
    await this.parts.challenges.prepare();
    await this.upkeep.foldUnread();
    await sweepProposals(this.parts);
    this.upkeep.start();
  }

  close(): Promise<void> {
    const { log, activity, database } = this.parts;
    this.closing ??= Promise.all([this.upkeep.stop(), activity.save(), log.close()]).then(() => database.close());
    return this.closing;
  }
}

export async function openRelay({ store, home: given, serving = false, ...overrides }: RelayOptions): Promise<Relay> {
  const { clock, random, machine, onError } = { ...systemEnvironment(), ...overrides };
  const home = locateHome(given);
  const database = new Database(store);
  try {
    const { key, fleet } = await identify({ database, home, clock, random }, serving);
    const base = { database, key, clock, random, onError };
    // Each request has just read it. Inside an append, reading it again could wait for ever for a second connection.
    let lastRoster: Roster | undefined;
    const log = new PostgresLog({
      ...base,
      projector: relayProjector,
      onFolded: (query, frames) => followPurges(query, { ...base, roster: async () => lastRoster ?? roster() }, frames),
      onHistoryChanged: async ({ node, seenBy }) => {
        if (node !== key.fingerprint) return;
        await markVotesLost(voting);
        await relay.parts.refill.change((state, topology) => afterLoss(state, topology, seenBy));
      },
    });
    const readRoster = rosterReader(log, clock, fleet);
    const roster = async (): Promise<Roster> => (lastRoster = await readRoster());
    const refill = new RelayRefill({ ...base, roster });
    const voting = relayVoting({ ...base, log, refill, roster });
    const relay: Relay = new Relay({
      ...base,
      home,
      fleet,
      log,
      hostName: hostNameOf(machine),
      challenges: new SharedChallenges(base),
      invites: new PostgresInviteBook(database),
      refill,
      voting: async () => voting,
      vote: (...request) => voting.answer(...request),
      activity: new EdgeActivity(database.query, clock, onError),
      roster,
      // A relay dials nobody and is in no quorum.
      peerState: async () => ({ links: [], quorum: null, settled: true }),
      catchUp: async () => true,
      served: async () => (await readSettings(database.query)).served,
      async enter(content) {
        const parcel = (await roster()).compose({ key, random, nowMs: clock.now() }, content);
        await log.append({ workspace: rosterLogOf(fleet), parcels: [parcel] });
      },
    });
    if (serving) await relay.startServing();
    return relay;
  } catch (error) {
    await database.close();
    throw error;
  }
}
