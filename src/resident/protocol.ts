// A command makes one connection for each call, and sends a `Request` as a line of JSON. The resident sends `ACCEPTED`
// at once, then an `Answer` as JSON, and closes. Without a whole answer, the command makes the call on its own node.
import type { Caller } from "../call/call.js";
import type { OperationName } from "../catalog.js";
import type { ErrorBody } from "../errors.js";
import { isJsonObject } from "../json.js";

/** A resident may end between doing one of these and saying so. Each must therefore be safe to repeat. */
const REPEATABLE: readonly OperationName[] = [
  "recall",
  "remember",
  "list",
  "inbox",
  "taskList",
  "episodeAdd",
  "workspacePersonal",
];

/** A fresh read may need the command's own credentials for a vault. */
export function isForResident(name: OperationName, input: unknown): boolean {
  return REPEATABLE.includes(name) && isJsonObject(input) && !input.fresh;
}

export const ACCEPTED = "\n";

export interface Request {
  conditions: string;
  /** When the command stops waiting for `ACCEPTED`. A resident that was suspended must not do the call much later. */
  untilMs: number;
  name: OperationName;
  input: unknown;
  caller: Caller;
}

export type Answer = { result: unknown } | { error: ErrorBody; toolHint: string };

/** All that those calls depend on besides the home's files. The bundle's name holds a hash of its code. */
export function conditionsOf(realHome: string): string {
  const { TZ, FLEETMEM_EMBEDDINGS_KEY, NODE_EXTRA_CA_CERTS } = process.env;
  const build = import.meta.url.slice(import.meta.url.lastIndexOf("/"));
  return JSON.stringify([build, process.version, realHome, TZ, FLEETMEM_EMBEDDINGS_KEY, NODE_EXTRA_CA_CERTS]);
}
