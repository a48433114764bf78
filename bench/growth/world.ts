import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import type { Caller } from "../../src/call/call.js";
import { OPERATION_NAMES } from "../../src/catalog.js";
import { systemEnvironment } from "../../src/environment.js";
import type { Operations } from "../../src/index.js";
import type { Draft } from "../../src/log/compose.js";
import { type Author, agentName, workspaceName } from "../../src/names.js";
import { type Node, openNode } from "../../src/node.js";
import { saveSetting } from "../../src/store/settings.js";
import { PeerServer } from "../../src/sync/server/peer-server.js";
import { listenForPeers } from "../../src/sync/transports/listen.js";
import { unreachable } from "../../src/sync/transports/transport.js";

export const AUTHOR: Author = { agent: agentName("builder"), workspace: workspaceName("bench"), session: "run" };
export const PATH = "notes/log.md";
export const SUBJECT = "staging";
/** A word that the memory, the document and the first decision all hold. */
export const TOPIC = "heliotrope";

/** What the probes aim at and what they write. A dimension makes one of these large, or the home around them. */
export interface Focus {
  /** The id of a memory. */
  memory: string;
  text: string;
  /** The text of a document, which may be longer than a memory's. */
  page: string;
  query: string;
  tags: string[];
  meta: Record<string, unknown>;
}

/** A node in a folder of its own, with whatever peers and servers a probe needs. All of it is in this process. */
export class World {
  readonly dir: string;
  readonly node: Node;
  readonly call: Operations;
  private readonly endings: (() => unknown)[] = [];
  private readonly listening: (() => unknown)[] = [];
  private isCutOff = false;

  /** With `original`, which must be closed, it starts as a copy of that world. */
  constructor(
    root: string,
    readonly focus: Focus,
    original?: World,
  ) {
    this.dir = mkdtempSync(join(root, "world-"));
    if (original) cpSync(join(original.dir, "home"), join(this.dir, "home"), { recursive: true });
    this.node = this.open("home");
    this.call = this.as({});
  }

  as(caller: Caller, node = this.node): Operations {
    const all = { ...AUTHOR, subject: SUBJECT, ...caller };
    const methods = OPERATION_NAMES.map((name) => [name, (input: unknown) => node.call(name, input, all)]);
    return Object.fromEntries(methods) as Operations;
  }

  /** One frame for each draft, without the checks of an operation, so that filling a home is quick. */
  write(drafts: readonly Draft[], authorOf: (index: number) => Partial<Author> = () => ({})): void {
    const { store, writer } = this.node.parts;
    const frames = drafts.map((draft, index) => ({ author: { ...AUTHOR, ...authorOf(index) }, drafts: [draft] }));
    store.write(() => writer.commitAll(frames));
  }

  /** An empty node. */
  another(): Operations {
    return this.as({}, this.open("edge"));
  }

  /** Makes the node a hub, and gives an empty node with an invitation to it. */
  async invited(): Promise<{ edge: Operations; token: string; url: string }> {
    const url = await this.listen(this.node);
    const { token } = await this.call.invite();
    return { edge: this.another(), token, url };
  }

  /** Reads that are answered from a stale copy, each of which leaves an obligation. */
  async readCutOff(count: number): Promise<void> {
    const peer = this.open("peer");
    await this.listen(this.node);
    const { token } = await this.call.invite();
    const { fingerprint } = await this.as({}, peer).join({ token });
    await this.call.linkAdd({ url: await this.listen(peer) });
    await this.call.sync();
    await this.call.policySet({ policy: "fallback", tolerance: "1d" });
    for (const stop of this.listening.splice(0)) await stop();
    this.isCutOff = true;
    for (let n = 0; n < count; n++) {
      await this.as({ agent: `reader-${n >> 7}` }).get({ id: this.focus.memory, fresh: true, purpose: `read ${n}` });
    }
    await this.call.linkRemove({ node: fingerprint });
    this.isCutOff = false;
  }

  /** The address of a server that gives each text a vector of its length. */
  embedder(): Promise<string> {
    return this.serve(({ input = [] }) => ({
      data: input.map((text, index) => ({ index, embedding: [1, text.length] })),
    }));
  }

  /** The address of a server that finds the same fact in every turn. */
  extractor(): Promise<string> {
    return this.serve(() => ({ choices: [{ message: { content: '{"facts": ["Tea is served at four."]}' } }] }));
  }

  async close(): Promise<void> {
    for (const end of [...this.listening.splice(0), ...this.endings.splice(0)]) await end();
  }

  async discard(): Promise<void> {
    await this.close();
    rmSync(this.dir, { recursive: true });
  }

  private async serve(answer: (request: { input?: string[] }) => object): Promise<string> {
    const server = createServer(async (request, response) => {
      response.end(JSON.stringify(answer((await json(request)) as object)));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.endings.push(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  }

  private async listen(node: Node): Promise<string> {
    const server = new PeerServer(node.host());
    const listener = await listenForPeers(server.handle, { address: "127.0.0.1:0", key: node.parts.key });
    this.listening.push(() => {
      server.close();
      return listener.close();
    });
    saveSetting(node.parts.store, "served", { address: listener.url, pinned: listener.pinned });
    return listener.url;
  }

  private open(name: string): Node {
    const { transport } = systemEnvironment();
    const node = openNode({
      home: join(this.dir, name),
      syncInBackground: undefined,
      transport: {
        connect: (target, signal) =>
          this.isCutOff ? Promise.reject(unreachable(target.address, "cut off")) : transport.connect(target, signal),
      },
    });
    this.endings.push(() => node.close());
    return node;
  }
}
