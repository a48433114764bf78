import { once } from "node:events";
import { createServer, type Server, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { getRequestListener } from "@hono/node-server";
import type { Clock } from "../clock.js";
import { ERROR_CODES, FleetmemError, systemCodeOf } from "../errors.js";
import { LIMITS } from "../limits.js";
import type { Node } from "../node.js";
import { type Address, parseAddress } from "../sync/transports/address.js";
import { bind } from "../sync/transports/listen.js";
import { type AppOptions, createApp } from "./app.js";
import { type Api, failure } from "./context.js";
import { isLoopback } from "./origin.js";

const API_PORT = 7440;

export interface ApiOptions extends AppOptions {
  /** HOST:PORT or a URL. Default: 127.0.0.1:7440. */
  address?: string | undefined;
  /** A certificate and its key, in PEM. With them the API speaks HTTPS. */
  tls?: { cert: string | Buffer; key: string | Buffer } | undefined;
}

export interface RunningApi {
  /** With the port that was really bound. */
  url: string;
  /** Ends the streams, lets requests under way finish, and frees the port. The node stays open. */
  close(): Promise<void>;
}

function addressOf({ address = `127.0.0.1:${API_PORT}`, tls }: ApiOptions): Address {
  const scheme = tls ? "https" : "http";
  const host = address.replace(/^(\d+)$/, "127.0.0.1:$1").replace(/^:/, "0.0.0.0:");
  const url = /^unix:|:\/\//.test(host) ? host : `${scheme}://${host}${/:\d+$/.test(host) ? "" : `:${API_PORT}`}`;
  if (!URL.canParse(url)) {
    throw new FleetmemError(
      "invalid_input",
      `"${address}" is not an address.`,
      `Write HOST:PORT, as in 127.0.0.1:${API_PORT}.`,
    );
  }
  const parsed = parseAddress(url);
  if (parsed.scheme !== "https" || tls) return parsed;
  throw new FleetmemError("invalid_input", `${parsed.url} needs a certificate.`, "Give --tls-cert and --tls-key.");
}

async function serverFor({ scheme }: Address, tls: ApiOptions["tls"]): Promise<Server> {
  const maxHeaderSize = LIMITS.httpHeadBytes;
  if (scheme !== "https") return createServer({ maxHeaderSize });
  return (await import("node:https")).createServer({ ...tls, maxHeaderSize });
}

/** Node would answer these itself, with no body. */
function refuseUnparsed(cause: Error, socket: Duplex): void {
  const error =
    systemCodeOf(cause) === "HPE_HEADER_OVERFLOW"
      ? new FleetmemError("too_large", `The URL and headers are over ${LIMITS.httpHeadBytes} bytes.`, "Shorten them.")
      : new FleetmemError(
          "invalid_input",
          `The request cannot be read: ${cause.message}.`,
          "Send a whole HTTP/1.1 request.",
        );
  const { status } = ERROR_CODES[error.code];
  const body = JSON.stringify({ error });
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\ncontent-type: application/json\r\nconnection: close`;
  if (socket.writable)
    socket.end(`${head}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`, () => socket.destroy());
  else socket.destroy();
}

export function startApi(node: Node, options: ApiOptions = {}): Promise<RunningApi> {
  return serveApp(node.parts.clock, options, (isLocal) => createApp(node, options, isLocal));
}

/** Opens the API port for an app. `isLocal` tells it that only this machine can connect. */
export async function serveApp(
  clock: Clock,
  options: ApiOptions,
  create: (isLocal: boolean) => { app: Pick<Api, "fetch">; close(): Promise<unknown> },
): Promise<RunningApi> {
  const address = addressOf(options);
  const server = await serverFor(address, options.tls);
  const { app, close: endStreams } = create(address.scheme === "unix" || isLoopback(address.host));
  const unreadable = new FleetmemError("invalid_input", "The URL or the Host header is malformed.", "Correct it.");
  const listener = getRequestListener(app.fetch, { hostname: "localhost", errorHandler: () => failure(unreadable) });
  server.keepAliveTimeout = LIMITS.httpKeepAliveMs;
  server.requestTimeout = LIMITS.httpRequestMs;
  server.on("clientError", refuseUnparsed);
  server.on("request", (request, response) => {
    // A connection that is busy when the server closes would otherwise stay for its whole keep-alive.
    response.on("close", () => server.listening || server.closeIdleConnections());
    void listener(request, response);
  });
  const url = await bind(server, address);

  let closing: Promise<void> | undefined;
  const shutDown = async (): Promise<void> => {
    const closed = once(server.close(), "close");
    const cancel = clock.after(LIMITS.httpShutdownMs, () => server.closeAllConnections());
    await Promise.all([closed, endStreams()]).finally(cancel);
  };
  return { url, close: () => (closing ??= shutDown()) };
}
