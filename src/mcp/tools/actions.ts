import { FleetmemError } from "../../errors.js";
import type { Connection } from "../connection.js";
import type { Answer, Arguments } from "../tool.js";

/** One thing that a tool can do. Models fill in fields that belong to its other actions, so it gets only its own. */
export interface Action {
  takes: string[];
  run(connection: Connection, args: Arguments): Promise<Answer>;
}

export function runAction(actions: Record<string, Action>, connection: Connection, args: Arguments): Promise<Answer> {
  const name = String(args.action ?? "")
    .trim()
    .toLowerCase();
  const action = Object.hasOwn(actions, name) ? actions[name] : undefined;
  if (!action) {
    const cause = name ? `There is no action "${name.slice(0, 40)}".` : '"action" is required.';
    throw new FleetmemError("invalid_input", cause, `The actions are: ${Object.keys(actions).join(", ")}.`);
  }
  return action.run(
    connection,
    Object.fromEntries(Object.entries(args).filter(([field]) => action.takes.includes(field))),
  );
}
