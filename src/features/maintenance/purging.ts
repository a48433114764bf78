import { messageOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { recordEvent } from "../../store/events.js";
import { setting } from "../../store/settings.js";
import { isPurgePending } from "../../sync/vaults/lag.js";
import { allVaults } from "../../sync/vaults/state.js";
import type { PurgeParts } from "./purge.js";

/**
 * Finishes the purges that a call made or brought in. The call itself has succeeded, so a failure here, such as a
 * full disk, only leaves them pending, with the cause in `status`.
 */
export async function tryFinishPurges(parts: PurgeParts): Promise<boolean> {
  const { store, clock } = parts;
  const reachedCopies = (): boolean =>
    setting(store, "backups").purgesMissed === 0 && !allVaults(store).some((vault) => isPurgePending(store, vault));
  if (!store.sql("SELECT 1 FROM pending_purges").get()) return reachedCopies();
  try {
    return (await (await import("./purge.js")).finishPurges(parts, LIMITS.purgeWaitMs)) && reachedCopies();
  } catch (error) {
    const event = { type: "purge_delayed", at: clock.now(), detail: { cause: messageOf(error) } };
    // What held up the purge may hold up this note too.
    await store.writeNote(() => recordEvent(store, event)).catch(() => {});
    return false;
  }
}
