import { Argument, type CommanderError, Option, Command as Parser } from "commander";
import { resolveWorkspace } from "../../call/projects/auto-workspace.js";
import { FleetmemError } from "../../errors.js";
import { refuseDash } from "../../store/whole-file.js";
import {
  type Declaration,
  flagOf,
  type Input,
  isPath,
  type Parameter,
  type ParameterTable,
  parameterOf,
} from "./declaration.js";
import { BY_KIND, GENERAL, IDENTITY, SHARED } from "./options.js";
import { readStdin } from "./stdin.js";

/** The shared options, as they were typed. */
export interface Flags {
  home?: string;
  store?: string;
  local?: boolean;
  json?: boolean;
  agent?: string;
  workspace?: string;
  session?: string;
  subject?: string;
}

// Text such as "- buy milk" or "-5 degrees" is no option. A NUL, which no real argument holds, hides its dash.
const hideDash = (word: string): string => (/^-(?!$|-$|-[a-z][\w-]*(=|$))/i.test(word) ? `\0${word}` : word);
const showDash = (word: string): string => word.replace(/^\0/, "");

function optionOf(usage: string, declared: string | Parameter): Option {
  const { help, repeats } = parameterOf(declared);
  const option = new Option(usage, repeats ? `${help} (may repeat)` : help);
  if (option.isBoolean() || option.negate) return option;
  return option.argParser<string | string[]>((typed, before) => {
    const value = showDash(typed);
    return repeats ? [...(before ?? []), ...(repeats === "commas" ? value.split(",") : [value])] : value;
  });
}

function ownOptions(declaration: Declaration): ParameterTable {
  const own = Object.keys(declaration.options ?? {}).map(flagOf);
  const ofKind = Object.entries(BY_KIND[declaration.kind]).filter(([usage]) => !own.includes(flagOf(usage)));
  return { ...declaration.options, ...Object.fromEntries(ofKind) };
}

/** The parser of one command, which also writes its help. */
export function parserOf(name: string, declaration: Declaration): Parser {
  const parser = new Parser(`fleetmem ${name}`).description(declaration.summary).helpOption(false);
  for (const [usage, declared] of Object.entries(declaration.args ?? {})) {
    const { help, stdin } = parameterOf(declared);
    parser.addArgument(new Argument(usage, stdin ? `${help} (- reads standard input)` : help));
  }
  for (const [usage, declared] of Object.entries(ownOptions(declaration))) parser.addOption(optionOf(usage, declared));
  for (const [usage, help] of Object.entries(SHARED)) {
    if (parser.options.some((option) => option.long === flagOf(usage))) continue;
    const isIdentity = usage in IDENTITY;
    const isIdle = declaration.kind === "node" || (declaration.kind === "read" && /^--s(ubject|ession)/.test(usage));
    parser.addOption(
      optionOf(usage, help)
        .helpGroup(isIdentity ? "Identity:" : "General:")
        .hideHelp(isIdentity ? isIdle : flagOf(usage) === "--store" && declaration.kind !== "node"),
    );
  }
  return parser;
}

function usageError(name: string, declaration: Declaration, error: CommanderError): FleetmemError {
  const [cause = "", suggestion] = error.message.replace(/^error: /, "").split("\n");
  const advice =
    error.code === "commander.excessArguments" && declaration.args
      ? "Put text that has spaces in quotes. "
      : suggestion
        ? `${suggestion.slice(1, -1)} `
        : "";
  const mayBeText = error.code === "commander.unknownOption" && declaration.args;
  const asText = mayBeText ? "If it is text, put it last, after `--`. " : "";
  return new FleetmemError(
    "invalid_input",
    `${cause.charAt(0).toUpperCase()}${cause.slice(1).replace(/\.$/, "")}.`,
    `${advice}${asText}See \`fleetmem ${name} --help\`.`,
  );
}

/** `auto` means the same wherever a workspace is named: in an invite, after --also, and so on. */
function withAutoWorkspace(value: Input[string], home: string | undefined): Input[string] {
  const resolve = (name: string): string => resolveWorkspace(name, process.cwd(), { home });
  return Array.isArray(value) ? value.map(resolve) : typeof value === "string" ? resolve(value) : value;
}

function refuseDashes(name: string, declaration: Declaration, parser: Parser): void {
  const takesPath = ([usage, declared]: [string, string | Parameter]): boolean =>
    isPath(usage) && !parameterOf(declared).streams && !parameterOf(declared).stdin;
  for (const [index, argument] of Object.entries(declaration.args ?? {}).entries()) {
    if (takesPath(argument)) refuseDash(parser.processedArgs[index], `\`fleetmem ${name}\``);
  }
  for (const [usage] of Object.entries({ ...GENERAL, ...declaration.options }).filter(takesPath)) {
    refuseDash(parser.getOptionValue(new Option(usage).attributeName()), flagOf(usage));
  }
}

export async function parse(
  name: string,
  declaration: Declaration,
  argv: readonly string[],
): Promise<{ input: Input; flags: Flags }> {
  const parser = parserOf(name, declaration)
    .configureOutput({ outputError: () => {} })
    .exitOverride((error) => {
      throw usageError(name, declaration, error);
    });
  parser.parse(argv.map(hideDash), { from: "user" });
  refuseDashes(name, declaration, parser);

  const input: Input = {};
  const fill = async (own: string, declared: string | Parameter, value: Input[string]): Promise<void> => {
    const { field = own, stdin } = parameterOf(declared);
    if (value === undefined || (Array.isArray(value) && value.length === 0)) return;
    const isPiped = stdin && [value].flat().join(" ") === "-";
    const text = isPiped ? await readStdin() : undefined;
    input[field] = text === undefined ? value : stdin === "exact" ? text : text.replace(/\r?\n$/, "");
  };
  for (const [index, declared] of Object.values(declaration.args ?? {}).entries()) {
    const value: string | string[] | undefined = parser.processedArgs[index];
    const own = parser.registeredArguments[index]?.name() ?? "";
    await fill(own, declared, Array.isArray(value) ? value.map(showDash) : value && showDash(value));
  }
  const flags: Input = { ...parser.opts() };
  for (const [usage, declared] of Object.entries(ownOptions(declaration))) {
    const own = new Option(usage).attributeName();
    const resolvesAuto = /^--workspace |<workspace>/.test(usage) && !parameterOf(declared).keepsAuto;
    await fill(own, declared, resolvesAuto ? withAutoWorkspace(flags[own], (flags as Flags).home) : flags[own]);
    delete flags[own];
  }
  return { input, flags };
}
