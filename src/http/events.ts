import { streamSSE } from "hono/streaming";
import { WORKSPACE } from "../call/route.js";
import { type Cancel, sleep } from "../clock.js";
import { asFleetmemError, FleetmemError } from "../errors.js";
import type { Token } from "../features/fleet/tokens.js";
import { LIMITS } from "../limits.js";
import { foldName } from "../names.js";
import type { Node } from "../node.js";
import type { Exchange } from "./context.js";
import { callerOf, type Gate } from "./gate.js";
import { queryOf } from "./rest.js";

export const EVENTS_PATH = `${WORKSPACE}/events`;
const RETRY_MS = 1000;

/** JSON has no raw line breaks, so stored text cannot end an event or start another. */
function event(name: string, data: unknown, id?: string): string {
  return `${id ? `id: ${id}\n` : ""}event: ${name}\ndata: ${JSON.stringify(data)}\n\n`;
}

/**
 * The `changes` operation as server-sent events. A stream holds only its cursor and reads the log at its client's
 * pace, so a slow client costs no memory and misses nothing.
 */
export class EventStreams {
  private readonly open = new Map<string, Set<() => void>>();

  constructor(
    private readonly node: Node,
    private readonly gate: Gate,
  ) {}

  async answer(exchange: Exchange, token: Token): Promise<Response> {
    const { clock, log } = this.node.parts;
    const workspace = exchange.req.param("workspace") ?? "";
    const caller = callerOf(token, { workspace });
    const query = queryOf(exchange);
    const after = exchange.req.header("last-event-id") || query.after;
    let page = await this.node.call("changes", { ...query, after }, caller);
    const streams = this.open.get(token.id) ?? new Set();
    if (streams.size >= LIMITS.streamsPerToken) {
      const message = `This token has ${LIMITS.streamsPerToken} event streams open.`;
      throw new FleetmemError("rate_limited", message, "Close one first.", { retryAfterSec: 1 });
    }
    exchange.header("x-accel-buffering", "no");
    if (exchange.req.method === "HEAD") return exchange.body(null, 200, { "content-type": "text/event-stream" });

    return streamSSE(exchange, async (stream) => {
      // True at first, for what came between the first page and the watch.
      let hasNews = true;
      let isEnded = exchange.env.outgoing.destroyed;
      let wake = (): void => {};
      const end = (): void => {
        isEnded = true;
        wake();
      };
      const unwatch = log.watch((grown) => {
        if (grown !== foldName(workspace)) return;
        hasNews = true;
        wake();
      });
      // Not on each wake-up: the pace of heartbeats would show when records out of the token's sight are written.
      let stopBeating: Cancel = () => {};
      const beat = (): void => {
        stopBeating = clock.after(LIMITS.streamHeartbeatMs, () => {
          if (!exchange.env.outgoing.writableNeedDrain) void stream.write(": idle\n\n");
          beat();
          wake();
        });
      };
      beat();
      stream.onAbort(end);
      this.open.set(token.id, streams.add(end));
      try {
        // An id without data is no event, but a client that is cut off before its first one resumes from it.
        await stream.write(`retry: ${RETRY_MS}\n${after ? "" : `id: ${page.cursor}\n`}\n`);
        for (;;) {
          if (page.reset) await stream.write(event("reset", { reset: true }));
          const events = page.results.map((change) => event("change", change, change.cursor));
          if (events.length > 0) await stream.write(events.join(""));
          if (!page.more && !hasNews && !isEnded) await new Promise<void>((resolve) => (wake = resolve));
          // One read for a burst of writes, and a turn for other requests during a long replay.
          await sleep(clock, 0);
          if (isEnded) return;
          hasNews = false;
          this.gate.tokenOf(exchange);
          page = await this.node.call("changes", { ...query, after: page.cursor }, caller);
        }
      } catch (error) {
        await stream.write(event("error", { error: asFleetmemError(error) }));
      } finally {
        stopBeating();
        unwatch();
        streams.delete(end);
        if (streams.size === 0) this.open.delete(token.id);
      }
    });
  }

  close(): void {
    for (const streams of this.open.values()) for (const end of streams) end();
  }
}
