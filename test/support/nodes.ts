import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { Caller } from "../../src/call/call.js";
import { OPERATION_NAMES } from "../../src/catalog.js";
import { type Node, type NodeOptions, openNode } from "../../src/node.js";
import { saveSetting } from "../../src/store/settings.js";
import { PeerServer } from "../../src/sync/server/peer-server.js";
import { listenForPeers } from "../../src/sync/transports/listen.js";

// Nodes inside the test's own process, with real SQLite and real sockets. Each is closed when its test ends.

export const BUILDER = { agent: "builder", workspace: "ops", session: "run-1", subject: "staging" };

export function tempDir() {
  const dir = mkdtempSync(join(tmpdir(), "fleetmem-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export function testNode(options: NodeOptions = {}) {
  const node = openNode({ ...options, home: options.home ?? tempDir() });
  onTestFinished(() => node.close());
  return node;
}

/** The node's operations as methods, called as BUILDER unless `caller` says otherwise. */
export function as(node: Node, caller: Caller = {}) {
  const methods = OPERATION_NAMES.map((name) => [
    name,
    (input: unknown) => node.call(name, input, { ...BUILDER, ...caller }),
  ]);
  return Object.fromEntries(methods) as import("../../src/index.js").Operations;
}

/** Makes the node answer peers. `stop` takes it off the network; listen again on `url` to bring it back. */
export async function listen(node: Node, address = "127.0.0.1:0") {
  const server = new PeerServer(node.host());
  const listener = await listenForPeers(server.handle, { address, key: node.parts.key });
  saveSetting(node.parts.store, "served", { address: listener.url, pinned: listener.pinned });
  let stopped: Promise<void> | undefined;
  const stop = () => {
    server.close();
    stopped ??= listener.close();
    return stopped;
  };
  onTestFinished(stop);
  return { url: listener.url, stop, traffic: server.traffic };
}

export async function joined(hub: Node, name: string, invite = {}, options: NodeOptions = {}) {
  const edge = testNode({ ...options, worker: false });
  await as(edge).join({ token: (await as(hub).invite(invite)).token, name });
  if (options.worker) edge.startWorker();
  return edge;
}

export async function digests(node: Node) {
  return Object.fromEntries((await as(node).status()).workspaces.map(({ name, digest }) => [name, digest]));
}

/** A clock that tests can move, with real timers. */
export function movableClock(base: import("../../src/clock.js").Clock) {
  let offsetMs = 0;
  return { ...base, now: () => base.now() + offsetMs, move: (byMs: number) => (offsetMs += byMs) };
}

/** The error that a call must end with, as JSON. */
export function failure(call: Promise<unknown>) {
  return call.then(
    () => expect.unreachable("the call should have failed"),
    (error) => error.toJSON(),
  );
}
