import { writeFileSync } from "node:fs";
import { MESSAGE } from "../../features/messages/kinds.js";
import { TASK } from "../../features/tasks/kinds.js";
import type { Parcel } from "../../log/frame.js";
import type { Home } from "../../store/home.js";
import { mailFlagIn, mayHaveMail } from "./mail-flag.js";

export function noteMail(home: Home, parcels: readonly Parcel[]): void {
  const isMail = parcels.some(({ frame }) =>
    frame.header?.changes.some(({ kind }) => kind === MESSAGE || kind === TASK),
  );
  try {
    if (isMail && !mayHaveMail(home)) writeFileSync(mailFlagIn(home), "", { mode: 0o600 });
  } catch {
    // It must not undo the write. The next one tries again, and the brief does not depend on it.
  }
}
