import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface LinkSpeed {
  roundTripMs: number;
  /** For all connections and both directions together, as on a radio link. */
  bytesPerSec: number;
}

export interface SlowLink {
  /** Dial this in place of the target. */
  url: string;
  /** May be changed while the link is in use. */
  speed: LinkSpeed;
  close(): Promise<void>;
}

const PACKET_BYTES = 4096;

/** A TCP proxy on loopback that delays and throttles what it carries. Like a real link, it buffers what it is sent. */
export async function slowLinkTo(target: string, speed: LinkSpeed): Promise<SlowLink> {
  const url = new URL(target);
  const { hostname, port } = url;
  const sockets = new Set<Socket>();
  let freeAt = 0;
  const until = (time: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, time - Date.now()));

  /** A packet takes its turn only when the one before it has left, so connections share the link fairly. */
  const carry = (from: Socket, to: Socket, openAt: number): void => {
    let sent = until(openAt);
    let arrived = Promise.resolve();
    const queue = (bytes: number, deliver: () => void): void => {
      sent = sent.then(async () => {
        if (to.destroyed || (from.destroyed && !from.readableEnded && bytes > 0)) return;
        freeAt = Math.max(freeAt, Date.now()) + (bytes * 1000) / speed.bytesPerSec;
        const [leavesAt, arrivesAt] = [freeAt, freeAt + speed.roundTripMs / 2];
        arrived = arrived.then(() => until(arrivesAt)).then(deliver);
        if (leavesAt > Date.now() + 1) await until(leavesAt);
      });
    };
    from.on("data", (data: Buffer) => {
      for (let at = 0; at < data.length; at += PACKET_BYTES) {
        const packet = data.subarray(at, at + PACKET_BYTES);
        queue(packet.length, () => to.writable && to.write(packet));
      }
    });
    from.on("error", () => {}).on("close", () => queue(0, () => to.destroySoon()));
    sockets.add(from.on("close", () => sockets.delete(from)));
  };

  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: hostname, port: Number(port), noDelay: true });
    // The proxy accepts at once, so the round trip of TCP's handshake is added here.
    carry(near, far, Date.now() + speed.roundTripMs);
    carry(far, near, 0);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  url.port = String((server.address() as AddressInfo).port);
  const close = async (): Promise<void> => {
    for (const socket of sockets) socket.destroy();
    await once(server.close(), "close");
  };
  return { url: url.origin, speed, close };
}
