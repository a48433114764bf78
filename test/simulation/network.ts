import { decode } from "@msgpack/msgpack";
import { LIMITS } from "../../src/limits.js";
import { readSealed } from "../../src/sync/protocol/envelope.js";
import { type Transport, unreachable } from "../../src/sync/transports/transport.js";
import type { Chance } from "./chance.js";
import type { Machine } from "./machine.js";
import type { Timeline } from "./timeline.js";

/** A history with a slow link divides its speed and every limit of size by this, since large frames cost CPU. */
export const SLOW_SCALE = 16;
const SLOW_BYTES_PER_SEC = 20_000 / SLOW_SCALE;
const SLOW_PIECE_BYTES = 4096;

/** The rare turns of the protocol that a request and its response show. */
function pathsIn(requestBytes: Buffer, responseBytes: Buffer) {
  const [request, response] = [requestBytes, responseBytes]
    .map((bytes) => readSealed(bytes).body)
    .map((body) => (body.length > 0 ? decode(body) : {}));
  const parts = [...(request.parts ?? []), ...(response.parts ?? [])];
  const hasGap = ({ workspace, batch }) =>
    response.parts
      ?.find((part) => part.workspace === workspace)
      .cursors.some(({ logId, position }) => logId === batch?.after.logId && position < batch.after.position);
  const paths = {
    "replayed request refused": response.error?.code === "stale_challenge",
    "grants shown to an old roster": request.type === "introduce",
    "batch with a gap refused": request.parts?.some(hasGap),
    "frame sent as an id was asked for": parts.some((part) => part.lacks?.length > 0),
    "hub did not vouch": response.parts?.some((part) => part.partial),
    "missing body filled in": parts.some((part) => part.bodies?.length > 0),
  };
  return Object.keys(paths).filter((path) => paths[path]);
}

/** Carries the real protocol's bytes, and loses, repeats, delays and so reorders them. */
export class Network {
  /** Which machine answers at each address. A clone can take an address over. */
  readonly addresses = new Map<string, Machine>();
  /** "a>b" means that nothing from a reaches b. */
  readonly cuts = new Set<string>();
  faultRate = 0;
  private readonly stalled: (() => void)[] = [];

  constructor(
    private readonly timeline: Timeline,
    private readonly chance: Chance,
    private readonly note: (path: string) => void,
  ) {}

  /** For one run of one machine: its connections die with it. */
  transportOf(from: Machine, isRunning: () => boolean): Transport {
    return {
      connect: async ({ address }) => {
        await this.timeline.sleep(1);
        const to = this.addresses.get(address);
        const server = to?.server;
        if (!server || !isRunning()) throw unreachable(address, "connection refused");
        const gone = new AbortController();
        const isOpen = () => !gone.signal.aborted && to.server === server && isRunning();
        const send = (request: Buffer, onReceived) =>
          new Promise<Buffer>((resolve, reject) => {
            const reset = () => {
              gone.abort();
              reject(unreachable(address, "connection reset"));
            };
            gone.signal.addEventListener("abort", reset);
            const answer = async () => {
              if (to.server !== server) return reset();
              const response = await server.handle(request, gone.signal).catch(() => undefined);
              if (!response || to.server !== server) return reset();
              for (const path of pathsIn(request, response)) this.note(path);
              await this.trickle(from, response.length, isOpen, onReceived);
              this.carry(to, from, reset, () => {
                gone.signal.removeEventListener("abort", reset);
                if (isOpen()) resolve(response);
                else reset();
              });
            };
            if (!from.isSlow) this.carry(from, to, reset, answer);
            else this.trickle(from, request.length, isOpen).then(() => isOpen() && this.carry(from, to, reset, answer));
          });
        return { transport: "http", certified: undefined, isOpen, send, close: () => gone.abort() };
      },
    };
  }

  /** Ends the connections on which a message was lost, without waiting for them to time out. */
  resetStalled() {
    for (const reset of this.stalled.splice(0)) reset();
  }

  /** On a slow link a message takes time by its size, and one that is cut off on the way never arrives. */
  private async trickle(dialer: Machine, bytes: number, isOpen: () => boolean, onReceived = (_bytes: number) => {}) {
    if (!dialer.isSlow) return;
    if (bytes * 1000 > SLOW_BYTES_PER_SEC * LIMITS.peerRequestMs) this.note("message outlasted the timeout");
    for (let left = bytes; left > 0 && isOpen(); left -= SLOW_PIECE_BYTES) {
      const piece = Math.min(left, SLOW_PIECE_BYTES);
      await this.timeline.sleep(Math.ceil((piece * 1000) / SLOW_BYTES_PER_SEC));
      onReceived(piece);
    }
  }

  private carry(from: Machine, to: Machine, reset: () => void, arrive: () => void) {
    const { chance, timeline } = this;
    const isCut = this.cuts.has(`${from.name}>${to.name}`);
    const fault = isCut
      ? "cut off one way"
      : chance.happens(this.faultRate) && chance.pick(["lost", "reset", "repeated", "delayed"]);
    if (fault) this.note(`message ${fault}`);
    if (isCut || fault === "lost") return void this.stalled.push(reset);
    const delayMs = 1 + chance.below(fault === "delayed" ? 3000 : 8);
    timeline.after(delayMs, fault === "reset" ? reset : arrive);
    if (fault === "repeated") timeline.after(delayMs + chance.below(20), arrive);
  }
}
