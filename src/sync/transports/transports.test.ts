import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { testCertificates } from "../../../test/support/certificates.js";
import { as, failure, joined, tempDir, testNode } from "../../../test/support/nodes.js";
import { LIMITS } from "../../limits.js";
import { readSealed } from "../protocol/envelope.js";
import { decodeResponse } from "../protocol/messages.js";
import { PeerServer } from "../server/peer-server.js";
import { transportTrusting } from "./dial.js";
import { listenForPeers } from "./listen.js";

let tls;
let transport;
beforeAll(async () => {
  tls = await testCertificates();
  transport = transportTrusting(tls.ca);
});

async function listening(handler, options) {
  const listener = await listenForPeers(handler, options);
  let closed;
  const close = () => {
    closed ??= listener.close();
    return closed;
  };
  onTestFinished(close);
  return { url: listener.url, close };
}

/** Ends TLS with the CA's certificate, and passes the bytes on to a plain listener. */
async function behindProxy(handler, key, address) {
  const inner = await listening(handler, { key, address: "http://127.0.0.1:0" });
  const proxy = createTlsServer(tls, (outer) => {
    const upstream = connectTcp(Number(new URL(inner.url).port), "127.0.0.1");
    for (const [from, to] of [
      [outer, upstream],
      [upstream, outer],
    ])
      from
        .on("error", () => {})
        .on("close", () => to.destroy())
        .pipe(to);
  });
  await once(proxy.listen(address ? Number(new URL(address).port) : 0, "127.0.0.1"), "listening");
  const close = () => {
    proxy.close();
    return inner.close();
  };
  onTestFinished(close);
  return { url: `https://127.0.0.1:${proxy.address().port}`, close };
}

const TRANSPORTS = [
  ["pinned TLS", "pinned-tls", (handler, key, address = "127.0.0.1:0") => listening(handler, { key, address })],
  ["TLS by a CA", "ca-tls", (handler, key, address = "127.0.0.1:0") => listening(handler, { key, address, tls })],
  ["a proxy that ends TLS", "ca-tls", behindProxy],
  ["plain HTTP", "http", (handler, key, address = "http://127.0.0.1:0") => listening(handler, { key, address })],
  [
    "a Unix socket",
    "unix",
    (handler, key, address = `unix:${join(tempDir(), "peer.sock")}`) => listening(handler, { key, address }),
  ],
];

describe.each(TRANSPORTS)("over %s", (_, kind, serve) => {
  const signal = new AbortController().signal;

  async function connected(handler) {
    const { key } = testNode().parts;
    const listener = await serve(handler, key);
    const connection = await transport.connect(
      { address: listener.url, fingerprint: key.fingerprint, transport: kind },
      signal,
    );
    onTestFinished(() => connection.close());
    return { listener, connection };
  }

  async function fleet() {
    const hub = testNode();
    const server = new PeerServer(hub.host());
    const heard = [];
    const listener = await serve((request, gone) => heard.push(request) && server.handle(request, gone), hub.parts.key);
    const edge = await joined(hub, "edge", { address: listener.url }, { transport });
    return { hub, edge, server, listener, heard };
  }

  test("bytes of any size up to the limit go and return unchanged, and more are refused", async () => {
    const { connection } = await connected(async (request) => request);
    for (const size of [0, 1, 3_000_000]) {
      const bytes = randomBytes(size);
      expect((await connection.send(bytes)).equals(bytes)).toBe(true);
    }
    expect(await failure(connection.send(Buffer.alloc(LIMITS.peerMessageBytes + 1)))).toMatchObject({
      code: "peer_unreachable",
    });
  });

  test("a connection never reconnects, and a listener hears that its caller has gone", async () => {
    const waiting = [];
    const { connection } = await connected((_request, gone) => waiting.push(gone) && new Promise(() => {}));
    const pending = failure(connection.send(Buffer.from("wait")));
    await expect.poll(() => waiting.length).toBe(1);
    connection.close();
    expect(await pending).toMatchObject({ code: "peer_unreachable" });
    await expect.poll(() => waiting[0].aborted).toBe(true);
    expect(await failure(connection.send(Buffer.from("again")))).toMatchObject({ code: "peer_unreachable" });
    expect(waiting).toHaveLength(1);
  });

  test("a node joins, records the transport, syncs, and finds the hub again after a restart", async () => {
    const { hub, edge, listener } = await fleet();
    expect((await as(edge).linkList()).results).toMatchObject([{ transport: kind }]);
    await as(edge).remember({ text: "one" });
    await listener.close();
    expect(await failure(as(edge).sync())).toMatchObject({ code: "peer_unreachable" });
    await serve(new PeerServer(hub.host()).handle, hub.parts.key, listener.url);
    await as(edge).remember({ text: "two" });
    await as(edge).sync();
    expect((await as(hub).list()).total).toBe(2);
  });

  test("an impostor gets no data, even one that replays the hub's answers", async () => {
    const { edge, server, listener, heard } = await fleet();
    const recorded = await server.handle(heard[0], signal);
    await listener.close();
    await as(edge, { local: true }).remember({ text: "for the hub only" });
    const impostor = testNode();
    for (const answer of [
      new PeerServer(impostor.host()).handle,
      async () => recorded,
      async () => Buffer.from("<html>"),
    ]) {
      const received = [];
      const fake = await serve(
        (request, gone) => received.push(request) && answer(request, gone),
        impostor.parts.key,
        listener.url,
      );
      // The first try may still meet the connection to the listener before, which is closing.
      await expect.poll(async () => (await failure(as(edge).sync())).code).toBe("peer_identity_mismatch");
      expect(received.map((request) => readSealed(request).body.length).filter(Boolean)).toEqual([]);
      await fake.close();
    }
  });

  test("a request that is replayed to the hub gets nothing", async () => {
    const { edge, server, heard } = await fleet();
    await as(edge).sync();
    const answer = readSealed(await server.handle(heard.at(-1), signal));
    expect(decodeResponse("exchange", answer.body)).toMatchObject({ error: { code: "stale_challenge" } });
  });
});

test("a link never falls back from one kind of TLS to the other", async () => {
  const { key } = testNode().parts;
  const handler = async (request) => request;
  const [pinned, certified] = [
    await listening(handler, { key, address: "127.0.0.1:0" }),
    await listening(handler, { key, address: "127.0.0.1:0", tls }),
  ];
  const dial = (address, kind, via = transport) =>
    failure(via.connect({ address, fingerprint: key.fingerprint, transport: kind }, new AbortController().signal));
  expect(await dial(certified.url, "pinned-tls")).toMatchObject({ code: "peer_identity_mismatch" });
  expect(await dial(pinned.url, "ca-tls")).toMatchObject({ code: "peer_identity_mismatch" });
  expect(await dial(certified.url, "ca-tls", transportTrusting(undefined))).toMatchObject({
    message: expect.stringContaining("not trusted"),
  });
});
