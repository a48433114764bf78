import * as z from "zod";
import { parseInput } from "../call/input.js";
import { narrowed } from "../call/scope.js";
import type { Backend } from "../catalog.js";
import { isOperationName } from "../catalog.js";
import { asFleetmemError, FleetmemError } from "../errors.js";
import type { Token } from "../features/fleet/tokens.js";
import { jsonOf, readBody } from "./body.js";
import { type Exchange, failure, json } from "./context.js";
import { callerOf } from "./gate.js";
import { operatorCaller } from "./operator.js";

const text = z.string().optional();
const flag = z.boolean().optional();
const scope = z.strictObject({
  workspaces: z.array(z.string()).nullable(),
  readOnly: flag,
  about: text,
  refusesSecrets: flag,
});

export const callSchema = z.strictObject({
  input: z.unknown().optional().describe("The operation's fields"),
  caller: z
    .object({
      agent: text,
      workspace: text,
      session: text,
      subject: text,
      user: text,
      about: text.describe("Confines the call to this subject"),
      local: flag,
      scope: scope.optional(),
    })
    .optional()
    .describe("Who calls. `scope` can only narrow the token's own"),
});

/** Any operation by its name, with the caller spelled out. The thin client uses it, so it needs no table of routes. */
export async function answerCall(backend: Backend, exchange: Exchange, token: Token): Promise<Response> {
  const name = exchange.req.param("operation") ?? "";
  if (!isOperationName(name)) {
    throw new FleetmemError("not_found", `This node has no operation "${name}".`, "It may run an older fleetmem.");
  }
  exchange.set("operation", name);
  const { input, caller: { about, ...declared } = {} } = parseInput(
    callSchema,
    jsonOf(await readBody(exchange.env.incoming)),
  );
  try {
    // The thin client of 0.1 passes on `as({ about })` in this form.
    const caller = about === undefined ? declared : { ...declared, scope: narrowed(declared.scope, { about }) };
    const who = token.role === "operator" ? operatorCaller(token, name, input, caller) : callerOf(token, caller);
    return json(await backend.call(name, input, who));
  } catch (thrown) {
    const error = asFleetmemError(thrown);
    exchange.set("failure", error);
    // The client may be an MCP server, which words its hints for a model.
    return failure(error, { error, toolHint: error.toolHint });
  }
}
