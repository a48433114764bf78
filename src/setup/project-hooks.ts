import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { checkoutAround } from "../git.js";
import type { Moment } from "../hooks/formats.js";
import { asUsedIn, clientNamed, hookFileOf } from "./clients.js";

/**
 * Whether the project in the working directory has a setup of its own. A client runs its global hooks beside a
 * project's, and the brief would come twice. Release 1's command does not say which of the two it is.
 */
export function hasOwnHook(name: string, moment: Moment, origin: "global" | "release 1"): boolean {
  const client = clientNamed(name);
  const current = new RegExp(`hook\\W{1,40}start\\W{1,40}--client\\W{1,40}${name}\\b`);
  const former = origin === "global" && moment === "start" ? `brief --hook ${name}` : undefined;
  // Claude Code, Gemini CLI and Cursor all say in this variable where the session began.
  const folders = [process.cwd(), checkoutAround(".")?.top, process.env.CLAUDE_PROJECT_DIR].flatMap((dir) => dir || []);
  const files = folders.flatMap((dir) =>
    [hookFileOf(asUsedIn(client, dir), dir) ?? [], client.former?.hook ? join(dir, client.former.hook) : []].flat(),
  );
  return files
    .filter((file) => file !== hookFileOf(client, null) && existsSync(file))
    .map((file) => readFileSync(file, "utf8"))
    .some((text) => current.test(text) || (former !== undefined && text.includes(former)));
}
