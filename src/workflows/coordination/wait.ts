import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { type Cancel, sleep } from "../../clock.js";
import { frameIdAt, isStillThere, placeAfter, START } from "../../features/changes/feed.js";
import { openCursor, type Place, sealCursor } from "../../features/changes/feed-cursor.js";
import { documentPath } from "../../features/documents/path.js";
import { type LeaseParts, refreshLeases } from "../../features/tasks/leases.js";
import { DAY_MS, LIMITS } from "../../limits.js";
import { eventSchema, type Interest, News, type NewsParts, type WaitEvent } from "./news.js";

type Parts = NewsParts & LeaseParts & Uses<"log" | "random" | "replication" | "waits">;

/** One call's wait. */
class Waiter {
  private place = START;
  /** Leases that were found to have run out up to this time have been told of. */
  private sinceMs = 0;
  private wake: Cancel = () => {};
  private isPolling = false;
  private isOver = false;

  constructor(
    private readonly call: Call<Parts>,
    private readonly interest: Interest,
  ) {}

  get cursor(): string {
    const { key, random } = this.call.parts;
    return `${sealCursor(key, random, this.place)}.${this.sinceMs.toString(36)}`;
  }

  async wait(after: string | undefined, timeoutMs: number): Promise<WaitEvent[]> {
    const { clock, log, waits, store } = this.call.parts;
    const wake = (): void => this.wake();
    const end = (): void => {
      this.isOver = true;
      wake();
    };
    const given = after === undefined ? undefined : this.open(after);
    const stops = [clock.after(timeoutMs, end), log.watch((grown) => grown === this.interest.workspace && wake())];
    waits.wakers.add(wake);
    try {
      await this.catchUp();
      const standing = store.read(() => this.start(given));
      if (standing.length > 0) return standing;
      for (;;) {
        const { events, hasMore } = store.read(() => this.look());
        if (events.length > 0 || waits.isEnded || (this.isOver && !hasMore)) return events;
        await (hasMore ? sleep(clock, 0) : this.rest());
      }
    } finally {
      for (const stop of stops) stop();
      waits.wakers.delete(wake);
    }
  }

  private open(cursor: string): Place {
    const [sealed = "", since = "0"] = cursor.split(".");
    this.sinceMs = Number.parseInt(since, 36) || 0;
    return cursor === "0" ? START : openCursor(this.call.parts.key, sealed);
  }

  /** Without a cursor that still holds, it starts from now, with what is there already. */
  private start(given: Place | undefined): WaitEvent[] {
    const { parts } = this.call;
    const { log = 0, position = 0 } = parts.frames.logOf(this.interest.workspace) ?? {};
    if (given && isStillThere(parts.store, log, given)) {
      this.place = given;
      return [];
    }
    this.place = placeAfter(position, frameIdAt(parts.store, log, position));
    this.sinceMs = parts.clock.now();
    const news = new News(parts, this.interest);
    news.addStanding();
    return news.events;
  }

  private look(): { events: WaitEvent[]; hasMore: boolean } {
    const news = new News(this.call.parts, this.interest);
    const { place, hasMore } = news.addFrames(this.place);
    this.sinceMs = news.addLapsed(this.sinceMs);
    this.place = place;
    return { events: news.events, hasMore };
  }

  /** Until the log grows, or for a while. Asking others must not keep it from seeing a frame, so that runs beside it. */
  private rest(): Promise<void> {
    const { clock } = this.call.parts;
    return new Promise((resolve) => {
      const cancel = clock.after(LIMITS.waitPollMs, () => {
        this.wake();
        if (this.isPolling) return;
        this.isPolling = true;
        // A fault of the store shows in the next look.
        void this.catchUp()
          .catch(() => {})
          .finally(() => {
            this.isPolling = false;
            this.wake();
          });
      });
      this.wake = () => {
        cancel();
        resolve();
      };
    });
  }

  private async catchUp(): Promise<void> {
    const { parts, caller } = this.call;
    if (!caller.local) await parts.replication.beforeRead();
    await refreshLeases(parts, this.interest.workspace, caller);
  }
}

export const wait = operation({
  summary: "Wait for a message, a task that is ready or a change to a document",
  access: "read",
  input: z.strictObject({
    timeout: fields.duration
      .refine((ms) => ms <= LIMITS.waitMostMs, { error: `cannot be over ${LIMITS.waitMostMs / DAY_MS}d` })
      .optional()
      .describe("Default: 30s. For a token or an MCP client, 45s at most"),
    after: z.string().max(LIMITS.nameChars).optional().describe("The last wait's cursor, so that nothing is missed"),
    paths: fields
      .listOf(z.string().max(LIMITS.pathChars), LIMITS.pathsRead)
      .optional()
      .describe("Only these documents or folders"),
    tag: fields.tags.optional().describe("Only tasks with all of these tags"),
  }),
  output: () => z.object({ events: z.array(eventSchema()).describe("Empty at the timeout"), cursor: z.string() }),
  async run(call: Call<Parts>, { timeout = LIMITS.waitMs, after, paths = [], tag: tags = [] }) {
    const { session, scope } = call.caller;
    const watched = paths.map((path) => documentPath(path.replace(/\/+$/, "")));
    const waiter = new Waiter(call, {
      workspace: call.workspace(),
      agent: call.agent(),
      session,
      tags,
      paths: watched,
    });
    const events = await waiter.wait(after, scope ? Math.min(timeout, LIMITS.remoteWaitMs) : timeout);
    return { events, cursor: waiter.cursor };
  },
});
