import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { FleetmemError } from "../errors.js";
import { recoverIdentity } from "../features/maintenance/key-backup.js";
import { serveMetrics } from "../http/metrics.js";
import { logRequests } from "../http/request-log.js";
import { startApi } from "../http/server.js";
import { describeError } from "../monitoring/log.js";
import { logChanges } from "../monitoring/watch.js";
import { shortId } from "../names.js";
import { type Node, openNode } from "../node.js";
import { asStorageError } from "../store/failures.js";
import { locateHome } from "../store/home.js";
import { saveSetting } from "../store/settings.js";
import { PeerServer } from "../sync/server/peer-server.js";
import type { Traffic } from "../sync/server/traffic.js";
import { parseAddress } from "../sync/transports/address.js";
import { listenForPeers } from "../sync/transports/listen.js";
import { shellWord } from "../text.js";
import { configure } from "../workflows/config/operations.js";
import type { Cli } from "./cli.js";
import { indent, lines, table } from "./layout.js";
import { type Certificate, reachableUrl, readCertificate } from "./listening.js";
import { serveLog } from "./serve-log.js";
import { style } from "./terminal.js";

export interface ServeOptions {
  api?: string;
  allowHost?: string[];
  listen?: string;
  advertise?: string;
  quorumWrites?: string;
  quorumPeers?: string[];
  logLevel?: string;
  recover?: string;
  tlsCert?: string;
  tlsKey?: string;
}

interface Port {
  url: string;
  close(): Promise<void>;
}

interface Ready {
  api: string;
  listen: string | null;
  fingerprint: string;
  /** The address that invites carry. */
  advertise: string | null;
}

function saveQuorum(node: Node, { quorumWrites, quorumPeers }: ServeOptions): void {
  if (quorumWrites === undefined && quorumPeers === undefined) return;
  configure(node.parts, {
    ...(quorumPeers && { "quorum.peers": quorumPeers.flatMap((peers) => peers.split(",")) }),
    ...(quorumWrites !== undefined && { "quorum.writes": quorumWrites }),
  });
}

async function openPeerPort(
  node: Node,
  address: string,
  tls: Certificate | undefined,
): Promise<Port & { pinned: boolean; traffic: Traffic }> {
  const server = new PeerServer(node.host());
  const listener = await listenForPeers(server.handle, { address, key: node.parts.key, tls });
  const close = (): Promise<void> => {
    server.close();
    return listener.close();
  };
  return { ...listener, close, traffic: server.traffic };
}

function announce({ out, flags }: Cli, node: Node, ready: Ready): void {
  const { api, listen, fingerprint, advertise } = ready;
  const ports = [`API on ${api}`, listen && `peers on ${listen}`, `node ${shortId(fingerprint)}`];
  if (out.isJson) {
    out.json(ready);
    return;
  }
  out.print(`${style.green("fleetmem is ready:")} ${ports.filter(Boolean).join(", ")}`);

  // `npm start` runs in a clone, where the command is not on the PATH.
  const program = process.env.npm_lifecycle_event ? "npx fleetmem" : "fleetmem";
  const run = (words: string): string => `${program} ${words}${flags.home ? ` --home ${shellWord(flags.home)}` : ""}`;
  const steps = [
    ["Connect an agent", run("setup claude-code --agent builder --workspace ops")],
    [
      "Store a memory",
      run('remember "Deploys need the VPN." --subject staging --agent me --workspace ops --session s1'),
    ],
    ["Recall it", run('recall "how do I deploy?" --workspace ops')],
    advertise
      ? ["Add a machine", `${run("invite")}   (it will dial ${advertise})`]
      : ["Add a machine", `restart as ${run("serve --listen 0.0.0.0:7441")}, then run ${run("invite")}`],
    ["See how it is doing", `${run("status")}   or   ${run("dashboard")}`],
  ];
  out.note(lines("", `Its data is in ${node.parts.home.dir}. Next, in another terminal:`, indent(table(steps)), ""));
  out.note("Ctrl-C stops it.");
}

/** Under load V8 would grow its young generation by some 25 MB, and the rest to four times what is live. */
function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=50");
  // The code cache is saved at exit, and is valid only under the flags with which a process starts.
  process.prependOnceListener("exit", () =>
    setFlagsFromString("--semi-space-growth-factor=2 --heap-growing-percent=0"),
  );
}

/** Runs a node until a signal comes, then closes its ports and lets the calls under way finish. */
export async function serveUntilStopped(cli: Cli, options: ServeOptions): Promise<void> {
  if (cli.caller.local) throw new FleetmemError("invalid_input", "Serving needs the network.", "Drop --local.");
  if (options.advertise !== undefined && options.listen === undefined) {
    throw new FleetmemError("invalid_input", "--advertise names a peer port, and none is open.", "Add --listen.");
  }
  const advertised = options.advertise === undefined ? undefined : parseAddress(options.advertise).url;
  const tls = readCertificate(options.tlsCert, options.tlsKey);
  const log = serveLog(options.logLevel);
  keepHeapSmall();
  if (options.recover !== undefined) recoverIdentity(locateHome(cli.home), options.recover);
  const { store } = cli;
  if (store) return (await import("./serving-relay.js")).serveRelay(cli, options, { store, advertised, tls, log });
  const stopped = once(cli.stopSignal(), "abort");
  const node = openNode({
    home: cli.home,
    onError: (error) => log.error(describeError(error), "background work failed"),
    // Whoever stops a server expects nothing of it to run on.
    syncInBackground: undefined,
  });
  const ports: Port[] = [];
  try {
    const peers = options.listen === undefined ? undefined : await openPeerPort(node, options.listen, tls);
    if (peers) ports.push(peers);
    const api = await startApi(node, {
      address: options.api,
      hosts: options.allowHost,
      tls,
      extend(app, gate) {
        logRequests(app, log);
        serveMetrics(app, gate, node, peers?.traffic);
      },
    });
    ports.push(api);
    const ready: Ready = { api: api.url, listen: null, fingerprint: node.parts.key.fingerprint, advertise: null };

    // Settings are saved only once the ports are open, so a start that fails changes nothing.
    const { store: own } = node.parts;
    own.write(() => {
      saveSetting(own, "api", api.url);
      if (peers) {
        ready.listen = peers.url;
        ready.advertise = advertised ?? reachableUrl(peers.url);
        // Behind an advertised address may stand a proxy that ends TLS, so the joining node finds out for itself.
        saveSetting(own, "served", { address: ready.advertise, pinned: peers.pinned && !advertised });
      }
      saveQuorum(node, options);
    });
    node.startWorker();
    announce(cli, node, ready);
    log.info(ready, "serving");
    const stopLogging = logChanges(node.parts, log);
    await stopped;
    stopLogging();
    log.info("stopping");
  } catch (error) {
    throw asStorageError(error, node.parts.home.databaseFile);
  } finally {
    await Promise.all(ports.map((port) => port.close()));
    await node.close();
  }
  log.info("stopped");
}
