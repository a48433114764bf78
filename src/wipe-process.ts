// Zeroes the unused bytes of a database for a purge. It is a process of its own because it opens the file beside
// SQLite, and closing a file drops every lock that a process has on it.
import { existsSync } from "node:fs";
import { systemClock } from "./environment.js";
import { messageOf } from "./errors.js";
import type { WipeAnswer } from "./features/maintenance/wipe/wipe.js";
import { Wiper } from "./features/maintenance/wipe/wiper.js";
import { Store } from "./store/store.js";

function wipe(file: string): WipeAnswer {
  // A temporary home may be gone already, and must not come back.
  if (!existsSync(file)) return { failure: `${file} is gone` };
  try {
    return { isWiped: new Wiper(new Store(file, systemClock)).run() };
  } catch (error) {
    return { failure: messageOf(error) };
  }
}

const answer = JSON.stringify(wipe(String(process.argv[2])));
// No connection is closed: one that took itself for the last would delete the WAL, under a caller that lost its locks.
process.stdout.write(answer, () => process.exit());
