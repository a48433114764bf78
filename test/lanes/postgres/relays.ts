import { afterAll, beforeAll, onTestFinished } from "vitest";
import { type Postgres, startPostgres } from "../../../scripts/postgres/server.js";
import { openRelay, type Relay, type RelayOptions } from "../../../src/relay/relay.js";
import { saveSettings } from "../../../src/relay/settings.js";
import { PeerServer } from "../../../src/sync/server/peer-server.js";
import { listenForPeers } from "../../../src/sync/transports/listen.js";
import { tempDir } from "../../support/nodes.js";

/** One server for the file's tests. Each test makes a database of its own in it. */
export function usePostgres() {
  const server = {} as Postgres;
  beforeAll(async () => void Object.assign(server, await startPostgres()));
  afterAll(() => server.stop?.());
  return server;
}

export async function testRelay(options: RelayOptions) {
  const relay = await openRelay({ serving: true, ...options, home: options.home ?? tempDir() });
  onTestFinished(() => relay.close());
  return relay;
}

/** Two replicas of one new hub, in the test's own process. */
export async function replicas(postgres: Postgres, options: Partial<RelayOptions> = {}) {
  const shared = { store: await postgres.createDatabase(), home: tempDir(), ...options };
  const [a, b] = await Promise.all([testRelay(shared), testRelay(shared)]);
  return { a, b, ...shared };
}

/** Answers peers on one port, with each request going to the next replica in turn. */
export async function listenInTurn(relays: Relay[], address = "127.0.0.1:0") {
  const servers = relays.map((relay) => new PeerServer(relay.host()));
  const { key, database } = relays[0].parts;
  let turn = 0;
  const listener = await listenForPeers((...request) => servers[turn++ % servers.length].handle(...request), {
    address,
    key,
  });
  await saveSettings(database.query, { served: { address: listener.url, pinned: true } });
  let stopped: Promise<void> | undefined;
  const stop = () => {
    for (const server of servers) server.close();
    stopped ??= listener.close();
    return stopped;
  };
  onTestFinished(stop);
  return { url: listener.url, servers, stop };
}

/** Picks the LISTEN connections out of pg_stat_activity. */
export const LISTENING = "datname = current_database() AND application_name = 'fleetmem listener'";
