import type { Caller } from "../call/call.js";
import type { OperationName } from "../catalog.js";
import { FleetmemError } from "../errors.js";
import type { Token } from "../features/fleet/tokens.js";
import { isJsonObject } from "../json.js";
import { callerOf } from "./gate.js";

/** The reads that a dashboard session makes as the node's owner, with the fields that it may give. None names a file. */
const OWNER_READS: Partial<Record<OperationName, readonly string[]>> = {
  audit: ["workspace", "by", "about", "since", "until", "id", "action", "kind", "search", "limit", "after"],
  verify: [],
  openLoops: ["limit", "totalsOnly"],
  search: ["query", "about", "by", "tag", "inSession", "since", "until", "pinned", "episodes", "limit", "after", "ids"],
  forgotten: ["query", "limit", "after"],
  replacements: ["id"],
  obligations: ["state", "limit"],
};

/** The writes that it makes as the node's owner, under its own name. */
const OWNER_WRITES: readonly OperationName[] = ["curate", "markerClear"];

/** What only one agent may decide. The operator does it in that agent's name, as --agent does on the command line. */
const ON_BEHALF: readonly OperationName[] = [
  "stateWrite",
  "stateResolve",
  "stateDelete",
  "stateAccept",
  "stateDecline",
  "reconcile",
];

/** Who a dashboard session calls as. Its writes name the operator in their session, whoever's name they bear. */
export function operatorCaller(token: Token, name: OperationName, input: unknown, declared: Caller): Caller {
  const fields = OWNER_READS[name];
  const given = isJsonObject(input) ? Object.keys(input) : [];
  const refused = given.find((field) => (fields ? !fields.includes(field) : field === "session"));
  if (refused !== undefined) {
    const message = `A dashboard session cannot give "${refused.slice(0, 40)}" to "${name}".`;
    throw new FleetmemError("forbidden", message, "Run it with the fleetmem command on that machine.");
  }
  const isConfined = token.about !== null || declared.scope?.about !== undefined;
  if (fields && !isConfined) return { workspace: declared.workspace };
  const session = `dashboard:${token.agent}`;
  if (OWNER_WRITES.includes(name) && !isConfined && !token.readOnly)
    return { workspace: declared.workspace, agent: token.agent, session };
  const agent = (!token.readOnly && ON_BEHALF.includes(name) && declared.agent) || token.agent;
  const caller = callerOf(token, agent === token.agent ? declared : { ...declared, agent: undefined });
  return { ...caller, agent, session };
}
