import type { IncomingHttpHeaders } from "node:http";
import { FleetmemError } from "../errors.js";

export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/.test(hostname);
}

export interface HostRules {
  /** True if only this machine can connect. */
  isLocal: boolean;
  /** Further names by which the API is reached, or from which pages may call it. */
  hosts: readonly string[];
}

/**
 * Keeps web pages away from /mcp. A page whose own name was rebound to this machine gives itself away by Host, and any
 * other by Origin. A port that is open to the network answers to any name, unless some are listed.
 */
export function refuseForeignPages({ host = "", origin }: IncomingHttpHeaders, { isLocal, hosts }: HostRules): void {
  const refused = (header: string): FleetmemError =>
    new FleetmemError(
      "forbidden",
      `/mcp does not answer to this ${header}.`,
      "If it is yours, as behind a proxy, start `fleetmem serve` with --allow-host NAME.",
    );
  const target = URL.parse(`http://${host}`);
  const isListed = ({ hostname }: URL): boolean => hosts.some((name) => name.toLowerCase() === hostname);
  const takesAnyName = !isLocal && hosts.length === 0;
  if (!target || !(takesAnyName || isLoopback(target.hostname) || isListed(target))) throw refused("Host");
  if (origin === undefined) return;
  const page = URL.parse(origin);
  if (!page || !(isListed(page) || (isLoopback(page.hostname) && isLoopback(target.hostname)))) throw refused("Origin");
}
