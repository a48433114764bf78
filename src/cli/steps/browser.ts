import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { FleetmemError } from "../../errors.js";
import { parseAddress } from "../../sync/transports/address.js";

const OPENERS: Partial<Record<NodeJS.Platform, [string, ...string[]]>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

export async function requireServing(link: string): Promise<void> {
  const { origin } = new URL(link);
  const address = parseAddress(origin);
  const socket = connect(address.scheme === "unix" ? address : { host: address.host, port: address.port });
  try {
    await once(socket, "connect");
  } catch {
    throw new FleetmemError("peer_unreachable", `Nothing answers at ${origin}.`, "Start `fleetmem serve` first.");
  } finally {
    socket.destroy();
  }
}

/** A machine without a browser is no failure: the link is printed too. */
export async function openInBrowser(link: string): Promise<void> {
  const [program, ...words] = OPENERS[process.platform] ?? ["xdg-open"];
  const opener = spawn(program, [...words, link], { stdio: "ignore", detached: true });
  opener.unref();
  await once(opener, "spawn").catch(() => {});
}
