import type * as z from "zod";
import { FleetmemError } from "../errors.js";
import { isJsonObject } from "../json.js";
import { Call, type Caller } from "./call.js";
import { parseInput } from "./input.js";
import type { Operation } from "./operation.js";
import { withoutPersonal } from "./personal.js";
import { type NoticeParts, withWriteNotice } from "./write-notice.js";

function authorise(name: string, operation: Operation, { scope }: Caller): void {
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

/** Checks who is calling and what they sent, and then runs the operation. */
export async function dispatch<Parts extends NoticeParts>(
  parts: Parts,
  name: string,
  operation: Operation<z.ZodObject, unknown, Parts>,
  input: unknown,
  caller: Caller,
): Promise<unknown> {
  authorise(name, operation, caller);
  // A write checks under its lock. A read of files that were replaced would be stale for ever, and not say so.
  if (operation.access !== "write") parts.store.requireCurrent();
  refuseSubjectOnRead(operation, input);
  const call = new Call(parts, withoutPersonal(parts, caller), { request: { operation: name, input } });
  const result = await operation.run(call, parseInput(operation.input, input, operation.keepsBlanks));
  return operation.access === "write" ? withWriteNotice(call, result as object) : result;
}
