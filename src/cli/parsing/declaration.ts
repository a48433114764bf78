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

/** Arguments or options, by their usage. */
export type ParameterTable = Record<string, string | Parameter>;

/** What was typed, by field. What was left out is absent. The operation validates the values. */
export type Input = Record<string, string | string[] | boolean | undefined>;

export interface Declaration {
  summary: string;
  /** A `read` gets --fresh and --purpose, a `write` gets --key, and both show the identity flags in their help. */
  kind: "read" | "write" | "node";
  /** Such as `<text>`, `[file]`, `<paths...>`. */
  args?: ParameterTable;
  /** Such as `--pin`, `--at <time>`. One with the name of a shared option takes its place. */
  options?: ParameterTable;
  /** Whole command lines, less the leading "fleetmem". */
  examples: string[];
}

/** `--at` for `--at <time>`. */
export function flagOf(usage: string): string {
  return usage.split(" ")[0] ?? usage;
}

/** Whether an argument or an option, by its usage, names a file or a folder. */
export function isPath(usage: string): boolean {
  return /[<[](file|keyfile|dir|project)[>\]]$/.test(usage);
}

export function parameterOf(declared: string | Parameter): Parameter {
  return typeof declared === "string" ? { help: declared } : declared;
}
