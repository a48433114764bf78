import { config } from "zod";
import type { OperationName, OutputOf } from "../catalog.js";
import type { Cli } from "./cli.js";

/** An argument or an option. A bare string is its `help`. */
export interface Parameter {
  help: string;
  /** The field of the input that it fills. Default: its own name, in camel case. */
  field?: string;
  /** An option that may be given several times, and becomes a list. With `commas`, `a,b` is two items. */
  repeats?: boolean | "commas";
  /** `-` reads standard input: as `text`, less the line break at its end, or `exact`. */
  stdin?: "text" | "exact";
  /** The command takes `-` for a standard stream. Any other `<file>` or `<dir>` refuses it. */
  streams?: boolean;
  /** A workspace of "auto" reaches the command as typed, not as the name of this repository. */
  keepsAuto?: boolean;
}

/** What was typed, by field. What was left out is absent. The operation validates the values. */
export type Input = Record<string, string | string[] | boolean | undefined>;

export interface Declaration {
  summary: string;
  /** A `read` gets --fresh and --purpose, a `write` gets --key, and both show the identity flags in their help. */
  kind: "read" | "write" | "node";
  /** By their usage: `<text>`, `[file]`, `<paths...>`. */
  args?: Record<string, string | Parameter>;
  /** By their usage: `--pin`, `--at <time>`. One with the name of a shared option takes its place. */
  options?: Record<string, string | Parameter>;
  /** Whole command lines, less the leading "fleetmem". */
  examples: string[];
}

interface Outcome<Result> {
  /** The result for people. It is escaped on the way out, and a read's notices are added to it. */
  render?(result: Result, input: Input, cli: Cli): string;
  /** For a result that is printed and yet is a failure, as of a check. */
  exitCode?(result: Result, input: Input): number;
}

export interface Command<Result = unknown> extends Declaration, Outcome<Result> {
  /** Returns what `--json` prints, or undefined if the command has written its own output. */
  run(cli: Cli, input: Input): Promise<Result | undefined>;
}

/** A command that passes what was typed to one operation. */
export function calling<Name extends OperationName>(
  operation: Name,
  declaration: Declaration & Outcome<OutputOf<Name>>,
): Command<OutputOf<Name>> {
  const run = (cli: Cli, input: Input): Promise<OutputOf<Name>> => {
    // Compiling a schema pays only over many calls.
    config({ jitless: true });
    return cli.call(operation, input);
  };
  return { ...declaration, run };
}

/** A command that does more than that. */
export function command<Result>(definition: Command<Result>): Command<Result> {
  return definition;
}

/** Whether an argument or an option, by its usage, names a file or a folder. */
export function isPath(usage: string): boolean {
  return /[<[](file|keyfile|dir|project)[>\]]$/.test(usage);
}

export function parameterOf(declared: string | Parameter): Parameter {
  return typeof declared === "string" ? { help: declared } : declared;
}
