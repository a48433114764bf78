import { once } from "node:events";
import { serveMetrics } from "../../http/metrics.js";
import { logRequests } from "../../http/request-log.js";
import { startApi } from "../../http/server.js";
import { describeError } from "../../monitoring/log.js";
import { logChanges } from "../../monitoring/watch.js";
import { shortId } from "../../names.js";
import { type Node, openNode } from "../../node.js";
import { Resident } from "../../resident/resident.js";
import { asStorageError } from "../../store/failures.js";
import { saveSetting, setting } from "../../store/settings.js";
import { shellWord } from "../../text.js";
import { configure } from "../../workflows/config/operations.js";
import type { Cli } from "../cli.js";
import { indent, lines, table } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { hasServedPeers, saveLastServe } from "./last-serve.js";
import type { CheckedOptions, ServeOptions } from "./options.js";
import { openPeerPort } from "./peer-port.js";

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

function announce({ out, flags }: Cli, node: Node, ready: Ready): void {
  const { api, listen, fingerprint, advertise } = ready;
  const ports = [`API on ${api}`, listen && `peers on ${listen}`, `node ${shortId(fingerprint)}`];
  out.result(ready, `${style.green("fleetmem is ready:")} ${ports.filter(Boolean).join(", ")}`);
  if (out.isJson) return;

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
  if (!listen && hasServedPeers(node.parts.home)) {
    const warning = "No other node can reach this one, though it has served peers before.";
    out.note(lines("", `${style.yellow(warning)} To open that port again, restart as ${run("serve --resume")}`));
  }
  out.note(lines("", `Its data is in ${node.parts.home.dir}. Next, in another terminal:`, indent(table(steps)), ""));
  out.note("Ctrl-C stops it.");
}

/** Runs a node until a signal comes, then closes its ports and lets the calls under way finish. */
export async function serveNode(cli: Cli, options: CheckedOptions): Promise<void> {
  const { tls, log } = options;
  const stopped = once(cli.stopSignal(), "abort");
  const node = openNode({
    home: cli.home,
    onError: (error) => log.error(describeError(error), "background work failed"),
    // Whoever stops a server expects nothing of it to run on.
    syncInBackground: undefined,
    extraJob: (own) => new Resident(own),
  });
  const ports: { close(): Promise<void> }[] = [];
  try {
    const peers = options.listen === undefined ? undefined : await openPeerPort(node.host(), options.listen, options);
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
    const { store, key, home, machine } = node.parts;
    const served = peers?.served();

    // Settings are saved only once the ports are open, so a start that fails changes nothing.
    store.write(() => {
      saveSetting(store, "api", api.url);
      if (served) saveSetting(store, "served", served);
      saveQuorum(node, options);
      // After a crash, this process may have the number of the one that listened.
      const own = { host: machine.host, pid: machine.pid };
      if (peers || setting(store, "listener")?.pid === own.pid) saveSetting(store, "listener", peers ? own : null);
    });
    if (peers) saveLastServe(home, options, { api: api.url, listen: peers.url });
    const ready = {
      api: api.url,
      listen: peers?.url ?? null,
      fingerprint: key.fingerprint,
      advertise: served?.address ?? null,
    };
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
    node.endWaits();
    await Promise.all(ports.map((port) => port.close()));
    await node.close();
  }
  log.info("stopped");
}
