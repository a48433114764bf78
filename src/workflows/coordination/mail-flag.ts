// Opening the database is half of what a prompt's hook costs. An empty file tells it whether the home has ever had a
// message or a task, so that those who use neither do not pay for looking.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MESSAGE } from "../../features/messages/kinds.js";
import { TASK } from "../../features/tasks/kinds.js";
import type { Parcel } from "../../log/frame.js";
import type { Home } from "../../store/home.js";

const flagIn = (home: Home): string => join(home.dir, "has-mail");

export function mayHaveMail(home: Home): boolean {
  return existsSync(flagIn(home));
}

export function noteMail(home: Home, parcels: readonly Parcel[]): void {
  const isMail = parcels.some(({ frame }) =>
    frame.header?.changes.some(({ kind }) => kind === MESSAGE || kind === TASK),
  );
  try {
    if (isMail && !mayHaveMail(home)) writeFileSync(flagIn(home), "", { mode: 0o600 });
  } catch {
    // It must not undo the write. The next one tries again, and the brief does not depend on it.
  }
}
