import { LIMITS } from "../../limits.js";
import { type Log, openLog } from "../../monitoring/log.js";
import { printable } from "../output/terminal.js";

/** A server's log, on standard error. At a terminal it shows only trouble, unless a level is given. */
export function serveLog(level: string | undefined): Log {
  const { stderr, env } = process;
  stderr.on("error", () => {});
  return openLog(level || env.FLEETMEM_LOG_LEVEL || (stderr.isTTY ? "warn" : "info"), (line) => {
    // A reader that has stalled costs lines, and never the server's memory.
    if (stderr.writableLength < LIMITS.logBacklogBytes) stderr.write(printable(line));
  });
}
