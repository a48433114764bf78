import type { OperationName, OutputOf } from "../catalog.js";
import type { Cli } from "./cli.js";
import type { Declaration, Input } from "./parsing/declaration.js";

interface Outcome<Result> {
  /** The result for people. It is escaped on the way out, and a read's notices are added to it. */
  render?(result: Result, input: Input, cli: Cli): string;
  /** For a result that is printed and yet is a failure, as of a check. */
  exitCode?(result: Result, input: Input): number;
}

export interface Command<Result = unknown> extends Declaration, Outcome<Result> {
  /** An error is printed, and the exit code is 0 all the same. */
  neverFails?: true;
  /** Returns what `--json` prints, or undefined if the command has written its own output. */
  run(cli: Cli, input: Input): Promise<Result | undefined>;
}

export type Loader = () => Promise<Command>;

/** Commands by their words, such as "link add". */
export type CommandTable = ReadonlyMap<string, Loader>;

/** A command that passes what was typed to one operation. */
export function calling<Name extends OperationName>(
  operation: Name,
  declaration: Declaration & Outcome<OutputOf<Name>>,
): Command<OutputOf<Name>> {
  return { ...declaration, run: (cli, input) => cli.callOnce(operation, input) };
}

/** A command that does more than that. */
export function command<Result>(definition: Command<Result>): Command<Result> {
  return definition;
}
