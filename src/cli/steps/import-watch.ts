import { setTimeout as pause } from "node:timers/promises";
import { asFleetmemError, messageOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { ImportFormat } from "../../workflows/transfer/formats/entry.js";
import { filesOf } from "../../workflows/transfer/formats/source.js";
import type { Cli } from "../cli.js";

function lookAt(source: string, format: ImportFormat | undefined): string {
  try {
    return JSON.stringify(filesOf(source, format).files.map(({ name, size, modifiedAt }) => [name, size, modifiedAt]));
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * Syncs now, and after each change, until a signal comes. It polls, since editors save by replacing a file and network
 * shares send no events. A change must have rested for one look, so that a file is not read while it is being saved.
 */
export async function watchSource(
  cli: Cli,
  source: string,
  format: ImportFormat | undefined,
  sync: () => Promise<void>,
): Promise<void> {
  const signal = cli.stopSignal();
  await cli.backend({ worker: !cli.caller.local });
  let [seen, synced, said] = [lookAt(source, format), "", ""];
  await sync();
  for (synced = seen; !signal.aborted; await pause(LIMITS.importWatchMs, undefined, { signal }).catch(() => {})) {
    const before = seen;
    seen = lookAt(source, format);
    if (seen !== before || seen === synced) continue;
    try {
      await sync();
      [synced, said] = [seen, ""];
    } catch (thrown) {
      const { code, message, hint } = asFleetmemError(thrown);
      if (message !== said) cli.out.warn(`${message} ${hint}`);
      said = message;
      // What the node failed at is tried again. What is wrong with the files waits for their next change.
      if (["invalid_input", "not_found", "too_large"].includes(code)) synced = seen;
    }
  }
}
