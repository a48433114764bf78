// A full mesh of real nodes in this process, each with its own database, worker and TLS port.
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { type Node, openNode } from "../../src/node.js";
import type { Status } from "../../src/operations/status.js";
import { PeerServer } from "../../src/sync/peer-server.js";
import { type Listener, listenForPeers } from "../../src/sync/transports/listen.js";

const CALLER = { agent: "builder", workspace: "ops", session: "run-1", subject: "staging" };
const POLL_MS = 50;

interface Member {
  node: Node;
  server: PeerServer;
  listener: Listener;
}

export interface MeshRun {
  writingSec: number;
  /** From the first write until every node has every frame. */
  convergedSec: number;
  /** Until every link has also confirmed every frame. The counts below cover all of this time. */
  quietSec: number;
  bytesSentPerNode: number;
  /** How often a node received a frame of another's whole, on average. */
  copiesPerFrame: number;
}

async function until(isDone: () => Promise<boolean> | boolean): Promise<void> {
  while (!(await isDone())) await pause(POLL_MS);
}

async function link(members: readonly Member[]): Promise<void> {
  const [founder, ...others] = members as [Member, ...Member[]];
  for (const [n, { node }] of others.entries()) {
    const { token } = await founder.node.call("invite", { address: founder.listener.url }, {});
    await node.call("join", { token, name: `node-${n}` }, {});
  }
  for (const { node } of others) await node.call("sync", {}, {});
  for (const { node } of members) {
    for (const { listener, node: peer } of members.filter((other) => other.node !== node)) {
      node.parts.links.pin({ address: listener.url, fingerprint: peer.parts.key.fingerprint, transport: "pinned-tls" });
    }
  }
  for (const { node } of members) node.startWorker();
  await until(() => members.every(({ server }) => server.traffic.waiting >= members.length - 1));
}

/** Every message has a listener at one end, so the listeners' counts cover both directions. */
function totalOf(members: readonly Member[], what: "bytes" | "frames"): number {
  return members.reduce((sum, { server }) => sum + server.traffic[what].received + server.traffic[what].sent, 0);
}

/** The nodes write in turn, one write every `everyMs` or as fast as they can. Throws if their digests differ. */
export async function runMesh(
  dir: string,
  { size, writes, everyMs }: Record<"size" | "writes" | "everyMs", number>,
): Promise<MeshRun> {
  const members: Member[] = [];
  try {
    for (let n = 0; n < size; n++) {
      const node = openNode({ home: join(dir, String(n)) });
      const server = new PeerServer(node.host());
      members.push({
        node,
        server,
        listener: await listenForPeers(server.handle, { address: "127.0.0.1:0", key: node.parts.key }),
      });
    }
    await link(members);
    const [bytes, frames] = [totalOf(members, "bytes"), totalOf(members, "frames")];
    const startedAt = performance.now();
    const elapsedSec = (): number => (performance.now() - startedAt) / 1000;
    for (let n = 0; n < writes; n++) {
      const early = startedAt + n * everyMs - performance.now();
      if (early > 0) await pause(early);
      await members[n % size]?.node.call("remember", { text: `Deploy ${n} needs the VPN.` }, CALLER);
    }
    const writingSec = elapsedSec();
    await until(() =>
      members.every(({ node }) =>
        node.parts.frames
          .logs()
          .some(({ position, workspace }) => workspace === CALLER.workspace && position === writes),
      ),
    );
    const convergedSec = elapsedSec();
    const statuses = (): Promise<Status[]> => Promise.all(members.map(({ node }) => node.call("status", {}, {})));
    for (const { node } of members) {
      await until(async () => (await node.call("status", {}, {})).links.every(({ pending }) => pending === 0));
    }
    if (new Set((await statuses()).map(({ workspaces }) => workspaces[0]?.digest)).size > 1)
      throw new Error("The digests differ.");
    return {
      writingSec,
      convergedSec,
      quietSec: elapsedSec(),
      bytesSentPerNode: (totalOf(members, "bytes") - bytes) / size,
      copiesPerFrame: (totalOf(members, "frames") - frames) / (writes * (size - 1)),
    };
  } finally {
    for (const { server } of members) server.close();
    await Promise.all(members.map(({ listener }) => listener.close()));
    await Promise.all(members.map(({ node }) => node.close()));
  }
}
