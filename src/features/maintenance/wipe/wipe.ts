import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { messageOf } from "../../../errors.js";

/** `isWiped` is false if it should be tried again later. After a `failure`, only a rewrite will do. */
export type WipeAnswer = { isWiped: boolean } | { failure: string };

/** Zeroes every unused byte of a database, while others write on. */
export async function wipeUnused(file: string): Promise<WipeAnswer> {
  try {
    const script = createRequire(import.meta.url).resolve("#wipe-process");
    const { stdout } = await promisify(execFile)(process.execPath, [script, file], { windowsHide: true });
    return JSON.parse(stdout);
  } catch (error) {
    // Ctrl-C reaches the child too, and is no reason to start a rewrite.
    const isInterrupted = ["SIGINT", "SIGTERM", "SIGHUP"].includes(String((error as { signal?: string }).signal));
    return isInterrupted ? { isWiped: false } : { failure: messageOf(error) };
  }
}
