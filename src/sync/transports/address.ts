import { resolve } from "node:path";
import { FleetmemError } from "../../errors.js";

const PEER_PORT = 7441;

/** How a link reaches its peer. It is fixed when the link is made, and never falls back. */
export type TransportKind = "pinned-tls" | "ca-tls" | "http" | "unix";

export type Address =
  | { scheme: "unix"; url: string; path: string }
  | { scheme: "https" | "http"; url: string; host: string; port: number; path: string };

/** Reads HOST:PORT (which means TLS), an https:// or http:// URL, or unix:PATH. `url` is the one spelling kept. */
export function parseAddress(typed: string): Address {
  const text = typed.trim();
  const socket = /^unix:(?:\/\/)?(.+)$/i.exec(text)?.[1];
  if (socket) return { scheme: "unix", url: `unix://${resolve(socket)}`, path: resolve(socket) };

  const isBare = !text.includes("://");
  // A URL parser would take the first name in a path for a host.
  if (isBare && /[/\\]|^[.~]|\.sock(et)?$/i.test(text)) {
    throw new FleetmemError(
      "invalid_input",
      `"${typed}" looks like a path, which is not a peer address.`,
      "For a socket write unix:/path/to/socket, and for a URL start with https://. Another home is reached at the address of its `fleetmem serve --listen`.",
    );
  }
  const withHost = text.startsWith(":") ? `0.0.0.0${text}` : text;
  const url = URL.parse(isBare ? `https://${withHost}${/:\d+$/.test(text) ? "" : `:${PEER_PORT}`}` : text);
  const scheme = url?.protocol.slice(0, -1);
  if (!url || (scheme !== "https" && scheme !== "http") || url.username || url.search || /^\d+$/.test(text)) {
    throw new FleetmemError(
      "invalid_input",
      `"${typed}" is not a peer address.`,
      `Write HOST:${PEER_PORT}, https://HOST:PORT, http://HOST:PORT or unix:/path/to/socket.`,
    );
  }
  const path = url.pathname.replace(/\/+$/, "");
  const port = url.port === "" ? { https: 443, http: 80 }[scheme] : Number(url.port);
  return { scheme, url: url.origin + path, host: url.hostname.replace(/^\[|\]$/g, ""), port, path };
}
