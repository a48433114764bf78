import { messageOf } from "../../errors.js";
import { recordEvent } from "../../store/events.js";
import { setting } from "../../store/settings.js";
import type { PurgeParts } from "./purge.js";

/**
 * Finishes the purges that a call made or brought in. The call itself has succeeded, so a failure here, such as a
 * full disk, only leaves them pending, with the cause in `status`.
 */
export async function tryFinishPurges(parts: PurgeParts): Promise<boolean> {
  const { store, clock } = parts;
  const reachedBackups = (): boolean => setting(store, "backups").purgesMissed === 0;
  if (!store.sql("SELECT 1 FROM pending_purges").get()) return reachedBackups();
  try {
    return (await (await import("./purge.js")).finishPurges(parts)) && reachedBackups();
  } catch (error) {
    const event = { type: "purge_delayed", at: clock.now(), detail: { cause: messageOf(error) } };
    // What held up the purge may hold up this note too.
    await store.writeNote(() => recordEvent(store, event)).catch(() => {});
    return false;
  }
}
