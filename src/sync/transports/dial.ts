import { once } from "node:events";
import { Agent, request as httpRequest, type IncomingMessage } from "node:http";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { connect as connectTls, createSecureContext, type SecureContext, type TLSSocket } from "node:tls";
import { FleetmemError, messageOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { fingerprintOf, rawPublicKey } from "../../log/keys.js";
import type { Fingerprint } from "../../names.js";
import { type Address, parseAddress, type TransportKind } from "./address.js";
import { readAuthorities } from "./authorities.js";
import { PEER_CONTENT_TYPE, PEER_PATH, readBounded } from "./framing.js";
import { type Connection, impostor, type Target, type Transport, unreachable } from "./transport.js";

function certifiedKey(socket: TLSSocket): Fingerprint | undefined {
  const key = socket.getPeerX509Certificate()?.publicKey;
  return key?.asymmetricKeyType === "ed25519" ? fingerprintOf(rawPublicKey(key)) : undefined;
}

/** Decides what this TLS session proves. A link that has a transport accepts that one alone. */
function checkTls(socket: TLSSocket, target: Target): Pick<Connection, "transport" | "certified"> {
  const certified = certifiedKey(socket);
  const isPinned =
    certified !== undefined && (target.fingerprint ? certified === target.fingerprint : !socket.authorized);
  if (isPinned && target.transport !== "ca-tls") return { transport: "pinned-tls", certified };
  if (socket.authorized && target.transport !== "pinned-tls") return { transport: "ca-tls", certified: undefined };
  if (target.transport === "pinned-tls" && socket.authorized) {
    const hint = "If that is meant, run `fleetmem link move NODE URL` with the same address.";
    throw impostor(target, "it now has a certificate from an authority, in place of its key's own", hint);
  }
  if (target.transport === "pinned-tls" && certified) throw impostor(target, "its certificate holds another key");
  const hint =
    "Check the address. If the certificate is from your own authority, run `fleetmem config set sync.ca FILE`.";
  throw impostor(target, `its certificate is not trusted (${socket.authorizationError})`, hint);
}

function openSocket(address: Address, trust: () => SecureContext): Socket {
  if (address.scheme === "unix") return connectTcp(address.path);
  const { host, port } = address;
  if (address.scheme === "http") return connectTcp({ host, port });
  // checkTls judges the certificate before a byte is sent; Node's own check cannot accept a pinned one.
  const servername = isIP(host) ? undefined : host;
  return connectTls({ host, port, secureContext: trust(), servername, rejectUnauthorized: false });
}

/** An agent with one socket and no way to get another. */
function agentFor(socket: Socket): Agent {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  const sockets = [socket];
  return Object.assign(agent, {
    createConnection: (_: unknown, done: (error: Error | null, socket?: Socket) => void): void => {
      const only = sockets.pop();
      done(only && !only.destroyed ? null : new Error("the connection was closed"), only);
    },
  });
}

async function post(
  agent: Agent,
  address: Address,
  target: Target,
  body: Buffer,
  onReceived?: (bytes: number) => void,
): Promise<Buffer> {
  const isUnix = address.scheme === "unix";
  const request = httpRequest({
    agent,
    method: "POST",
    path: (isUnix ? "" : address.path) + PEER_PATH,
    headers: { host: isUnix ? "localhost" : new URL(address.url).host, "content-type": PEER_CONTENT_TYPE },
  });
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request
      .on("socket", (socket) => socket.unref())
      .on("response", resolve)
      .on("error", reject)
      .end(body);
  });
  const status = response.statusCode ?? 0;
  if (status === 200) return readBounded(response, LIMITS.peerMessageBytes, onReceived);
  if (status === 413) throw unreachable(target.address, "a proxy there refused the size of the message (HTTP 413)");
  if (status >= 500 || status === 429 || status === 408)
    throw unreachable(target.address, `it answered HTTP ${status}`);
  throw impostor(target, `it answered HTTP ${status}, as the --api port or another program would`);
}

async function connect(target: Target, signal: AbortSignal, trust: () => SecureContext): Promise<Connection> {
  const address = parseAddress(target.address);
  const socket = openSocket(address, trust).setNoDelay().unref();
  // Errors reach the request in flight. On an idle socket they only close it.
  socket.on("error", () => {});
  const fail = (error: unknown): never => {
    socket.destroy();
    throw error instanceof FleetmemError ? error : unreachable(target.address, messageOf(error).trim() || "no answer");
  };
  try {
    await once(socket, address.scheme === "https" ? "secureConnect" : "connect", { signal });
    const proof =
      address.scheme === "https"
        ? checkTls(socket as TLSSocket, target)
        : { transport: address.scheme satisfies TransportKind, certified: undefined };
    const agent = agentFor(socket);
    return {
      ...proof,
      isOpen: () => socket.writable,
      send: async (request, onReceived) =>
        socket.writable
          ? post(agent, address, target, request, onReceived).catch(fail)
          : fail(new Error("the connection was closed")),
      close: () => socket.destroy(),
    };
  } catch (error) {
    return fail(error);
  }
}

/** `ca` is the PEM of the authorities to trust in place of Node's own. */
export function transportTrusting(ca: string | undefined): Transport {
  // Made once: it takes milliseconds, and every quorum write dials a peer that is down.
  let last: { pem: string | undefined; context: SecureContext } | undefined;
  const trust = ({ caFile }: Target): SecureContext => {
    const pem = caFile ? readAuthorities(caFile) : ca;
    if (!last || last.pem !== pem) last = { pem, context: createSecureContext({ ca: pem }) };
    return last.context;
  };
  return { connect: (target, signal) => connect(target, signal, () => trust(target)) };
}

export const socketTransport = transportTrusting(undefined);
