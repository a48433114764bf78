import { once } from "node:events";
import { lstatSync, rmSync } from "node:fs";
import { createServer as createHttpServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { type AddressInfo, connect, type Socket } from "node:net";
import { FleetmemError, messageOf, systemCodeOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { NodeKey } from "../../log/keys.js";
import { type Address, parseAddress } from "./address.js";
import { PEER_CONTENT_TYPE, PEER_PATH, readBounded } from "./framing.js";
import type { PeerHandler } from "./transport.js";

export interface ListenOptions {
  address: string;
  key: NodeKey;
  /** A certificate from a CA, in PEM. Without one, TLS uses the node's own key. */
  tls?: { cert: string | Buffer; key: string | Buffer } | undefined;
}

export interface Listener {
  /** With the port that was really bound. */
  url: string;
  pinned: boolean;
  close(): Promise<void>;
}

async function answer(handler: PeerHandler, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method !== "POST" || !request.url?.endsWith(PEER_PATH)) {
    const isHealthCheck = request.url?.endsWith("/healthz");
    response.writeHead(isHealthCheck ? 200 : 404, { "content-type": "text/plain" });
    response.end(isHealthCheck ? "ok\n" : "This port is for fleetmem peers. The HTTP API is on the --api port.\n");
    return;
  }
  const gone = new AbortController();
  response.on("close", () => response.writableEnded || gone.abort());
  try {
    const body = await handler(await readBounded(request, LIMITS.peerMessageBytes), gone.signal);
    response.writeHead(200, { "content-type": PEER_CONTENT_TYPE, "content-length": body.length }).end(body);
  } catch (error) {
    const status =
      error instanceof RangeError ? 413 : error instanceof FleetmemError && error.code === "invalid_input" ? 400 : 503;
    response.writeHead(status, { connection: "close" }).end();
  }
}

/** A killed process leaves its socket file behind. One that nothing answers on is safe to remove. */
async function removeDeadSocket(path: string): Promise<void> {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSocket()) return;
  const probe = connect(path);
  await once(probe, "connect").then(
    () => probe.destroy(),
    (error) => systemCodeOf(error) === "ECONNREFUSED" && rmSync(path),
  );
}

/** Binds a server, and returns its URL with the port that was chosen. */
export async function bind(server: Server, address: Address): Promise<string> {
  try {
    if (address.scheme === "unix") await removeDeadSocket(address.path);
    await once(
      address.scheme === "unix" ? server.listen(address.path) : server.listen(address.port, address.host),
      "listening",
    );
  } catch (error) {
    const cause = systemCodeOf(error) === "EADDRINUSE" ? "it is already in use" : messageOf(error);
    throw new FleetmemError(
      "invalid_input",
      `Cannot listen on ${address.url}: ${cause}.`,
      "Stop what uses it, or choose another address. Port 0 picks a free port.",
    );
  }
  if (address.scheme === "unix") return address.url;
  const url = new URL(address.url);
  url.port = String((server.address() as AddressInfo).port);
  return url.origin;
}

export async function listenForPeers(handler: PeerHandler, options: ListenOptions): Promise<Listener> {
  const address = parseAddress(options.address);
  const pinned = address.scheme === "https" && !options.tls;
  const tls = pinned ? await (await import("./certificate.js")).selfSignedCertificate(options.key) : options.tls;
  const server = address.scheme === "https" ? createHttpsServer({ ...tls }) : createHttpServer();
  server.keepAliveTimeout = LIMITS.httpKeepAliveMs;
  server.requestTimeout = LIMITS.peerUploadMs;
  server.on("request", (request, response) => void answer(handler, request, response));
  // closeAllConnections misses one in its TLS handshake, whose peer would then keep the server open for ever.
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  const url = await bind(server, address);
  const close = async (): Promise<void> => {
    const closed = once(server.close(), "close");
    server.closeAllConnections();
    for (const socket of sockets) socket.destroy();
    await closed;
  };
  return { url, pinned, close };
}
