import type { Host } from "../../sync/server/host.js";
import { PeerServer } from "../../sync/server/peer-server.js";
import type { Traffic } from "../../sync/server/traffic.js";
import { listenForPeers } from "../../sync/transports/listen.js";
import { reachableUrl } from "./listening.js";
import type { CheckedOptions } from "./options.js";

interface PeerPort {
  url: string;
  traffic: Traffic;
  /** The setting `served`: where invites tell a node to dial. */
  served(): { address: string; pinned: boolean };
  close(): Promise<void>;
}

export async function openPeerPort(host: Host, address: string, { advertise, tls }: CheckedOptions): Promise<PeerPort> {
  const server = new PeerServer(host);
  const listener = await listenForPeers(server.handle, { address, key: host.key, tls });
  return {
    url: listener.url,
    traffic: server.traffic,
    // Behind an advertised address may stand a proxy that ends TLS, so the joining node finds out for itself.
    served: () => ({ address: advertise ?? reachableUrl(listener.url), pinned: listener.pinned && !advertise }),
    close() {
      server.close();
      return listener.close();
    },
  };
}
