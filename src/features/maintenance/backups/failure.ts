import { FleetmemError, messageOf } from "../../../errors.js";
import { recordEvent } from "../../../store/events.js";
import { asStorageError } from "../../../store/failures.js";
import type { Pacing } from "../../../store/pace.js";
import { saveSetting, setting } from "../../../store/settings.js";

/** The usual hints are about the home, and would mislead. */
export function asBackupError(thrown: unknown, folder: string): FleetmemError {
  const error = asStorageError(thrown, folder);
  const reason = error instanceof FleetmemError ? error.details.reason : undefined;
  if (error instanceof FleetmemError && String(reason).startsWith("backup_")) return error;
  const hint =
    reason === "full"
      ? "Free some space on that drive. It needs room for one backup more than backup.keep."
      : "Check the drive and the folder's permissions, or choose another with `fleetmem config set backup.dir DIR`.";
  return new FleetmemError("storage_failed", messageOf(error), hint, { reason: reason ?? "io" });
}

/** Only the first of a run of failures is an event, so that retries do not push out all others. */
export function noteFailure({ store, clock }: Pacing, { message, hint }: FleetmemError): Promise<void> {
  return store.writeGrouped(() => {
    const state = setting(store, "backups");
    if (!state.failure) recordEvent(store, { type: "backup_failed", at: clock.now(), detail: { cause: message } });
    saveSetting(store, "backups", { ...state, failure: { at: clock.now(), message, hint } });
  });
}
