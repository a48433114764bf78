import type { Cancel, Clock } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { Store } from "../store/store.js";
import type { Links } from "../sync/peers/links.js";
import { describeError, type Log } from "./log.js";

interface WatchedParts {
  store: Store;
  links: Links;
  clock: Clock;
}

/** Logs links that go down or come up, and the node's events. It reads the database, since any process may cause them. */
export function logChanges({ store, links, clock }: WatchedParts, log: Log): Cancel {
  const events = store.sql<{ id: number; type: string; detail: string }>(
    "SELECT id, type, detail FROM events WHERE id > ? ORDER BY id",
  );
  let lastEvent = events.all(0).at(-1)?.id ?? 0;
  let codes = new Map<string, string | undefined>();

  function poll(): void {
    const known = codes;
    codes = new Map(links.all().map(({ address, error }) => [address, error?.code]));
    for (const [address, code] of codes) {
      if (code === known.get(address)) continue;
      if (code) log.warn({ address, code }, "link down");
      else log.info({ address }, "link up");
    }
    for (const { id, type, detail } of events.all(lastEvent)) {
      // A cause is an error's message.
      const { cause: _, ...named } = JSON.parse(detail);
      log.info({ event: type, detail: named }, "event");
      lastEvent = id;
    }
  }

  let cancel: Cancel;
  function schedule(): void {
    cancel = clock.after(LIMITS.logWatchMs, tick, { background: true });
  }
  function tick(): void {
    try {
      poll();
    } catch (error) {
      log.debug(describeError(error), "links could not be read");
    }
    schedule();
  }
  schedule();
  return () => cancel();
}
