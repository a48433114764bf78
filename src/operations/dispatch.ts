import { asFleetmemError, FleetmemError } from "../errors.js";
import { isJsonObject } from "../records/content.js";
import { keepProfile } from "../recovery/profile.js";
import { asStorageError } from "../store/failures.js";
import { Call, type Caller } from "./call.js";
import { loadOperation, type OperationName, type OutputOf } from "./catalog.js";
import { parseInput } from "./input.js";
import type { Operation } from "./operation.js";
import type { Parts } from "./parts.js";
import { withWriteNotice } from "./write-notice.js";

/** Where a surface sends its calls: a node in this process, or another node's API. */
export interface Backend {
  /** `input` is whatever the user sent; the operation validates it. Rejects with a FleetmemError and nothing else. */
  call<Name extends OperationName>(name: Name, input: unknown, caller: Caller): Promise<OutputOf<Name>>;
  close(): Promise<void>;
}

function authorise(name: OperationName, operation: Operation, { scope }: Caller): void {
  if (!scope) return;
  if (operation.access === "admin") {
    throw new FleetmemError(
      "forbidden",
      `"${name}" is for the owner of the node.`,
      "Run it with the fleetmem command on that machine.",
    );
  }
  if (operation.access === "write" && scope.readOnly) {
    throw new FleetmemError(
      "forbidden",
      "This token can only read.",
      "Make one that can write with `fleetmem token create`.",
    );
  }
  if (scope.about !== undefined && !operation.keepsToSubject) {
    throw new FleetmemError(
      "forbidden",
      `A caller that is confined to one subject cannot use "${name}".`,
      "It can remember, recall, revise and forget.",
    );
  }
}

function refuseSubjectOnRead(operation: Operation, input: unknown): void {
  if (operation.access !== "read" || !isJsonObject(input) || !input.subject) return;
  throw new FleetmemError("invalid_input", "A subject says what a new memory is about. It never filters a read.", {
    text: "To read about one subject, use --about.",
    tool: "To read about one subject, pass about.",
  });
}

function tryKeepProfile(parts: Parts): void {
  try {
    keepProfile(parts);
  } catch {
    // The call itself has succeeded. The worker, or the next process to close the node, tries again and reports it.
  }
}

export async function dispatch<Name extends OperationName>(
  parts: Parts,
  name: Name,
  input: unknown,
  caller: Caller,
): Promise<OutputOf<Name>> {
  try {
    if (!parts.store.db.open) throw new FleetmemError("invalid_input", "This node was closed.", "Open it again.");
    const operation = await loadOperation(name);
    authorise(name, operation, caller);
    // A write checks under its lock. A read of files that were replaced would be stale for ever, and not say so.
    if (operation.access !== "write") parts.store.requireCurrent();
    refuseSubjectOnRead(operation, input);
    const result = await operation.run(
      new Call(parts, caller, { request: { operation: name, input } }),
      parseInput(operation.input, input, operation.keepsBlanks),
    );
    if (operation.access === "admin") tryKeepProfile(parts);
    if (operation.access === "write")
      return withWriteNotice(new Call(parts, caller), result as object) as OutputOf<Name>;
    return result as OutputOf<Name>;
  } catch (error) {
    throw asFleetmemError(asStorageError(error, parts.store.file));
  }
}
