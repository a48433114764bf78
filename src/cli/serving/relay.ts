import { once } from "node:events";
import { FleetmemError, messageOf } from "../../errors.js";
import { createRelayApp } from "../../http/relay-app.js";
import { serveApp } from "../../http/server.js";
import { LIMITS } from "../../limits.js";
import { describeError, type Log } from "../../monitoring/log.js";
import { shortId } from "../../names.js";
import { useAnEdge } from "../../relay/operations.js";
import { openRelay } from "../../relay/relay.js";
import { saveSettings } from "../../relay/settings.js";
import type { Cli } from "../cli.js";
import { style } from "../output/terminal.js";
import { saveLastServe } from "./last-serve.js";
import type { CheckedOptions } from "./options.js";
import { openPeerPort } from "./peer-port.js";

/** While the database is away every request fails alike, and one line says as much as a thousand. */
function failuresTo(log: Log): (error: unknown) => void {
  const shown = new Set<string>();
  return (error) => {
    const message = messageOf(error);
    if (shown.has(message)) return;
    shown.add(message);
    setTimeout(() => shown.delete(message), LIMITS.relayUpkeepMs).unref();
    log.error(describeError(error), "work on the database failed");
  };
}

/** Runs one replica of a hub on PostgreSQL until a signal comes. */
export async function serveRelay(cli: Cli, store: string, options: CheckedOptions): Promise<void> {
  const { tls, log } = options;
  if (options.quorumWrites !== undefined || options.quorumPeers !== undefined) throw useAnEdge("be part of a quorum");
  if (options.listen === undefined) {
    throw new FleetmemError("invalid_input", "A hub on PostgreSQL does nothing but answer peers.", "Add --listen.");
  }
  const relay = await openRelay({ store, home: cli.home, serving: true, onError: failuresTo(log) });
  const stopped = once(cli.stopSignal(), "abort");
  const { clock, database } = relay.parts;
  const { fingerprint } = relay.parts.key;
  const ports: { close(): Promise<void> }[] = [];
  try {
    const peers = await openPeerPort(relay.host(), options.listen, options);
    ports.push(peers);
    const app = createRelayApp(relay, peers.traffic);
    const api = await serveApp(clock, { address: options.api, tls }, () => ({ app, close: async () => {} }));
    ports.push(api);
    const served = peers.served();
    await saveSettings(database.query, { served, api: api.url });
    saveLastServe(relay.parts.home, options, { api: api.url, listen: peers.url });

    const ready = { api: api.url, listen: peers.url, fingerprint, advertise: served.address, store: database.label };
    const where = `peers on ${peers.url}, metrics on ${api.url}/metrics, frames in ${database.label}`;
    cli.out.result(ready, `${style.green("fleetmem is ready:")} ${where}, node ${shortId(fingerprint)}`);
    log.info(ready, "serving");
    await stopped;
    log.info("stopping");
  } finally {
    await Promise.all(ports.map((port) => port.close()));
    await relay.close();
  }
}
