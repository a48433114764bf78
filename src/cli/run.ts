import { asFleetmemError, ERROR_CODES } from "../errors.js";
import { Cli } from "./cli.js";
import type { Command } from "./command.js";
import { findCommand, hasFlag } from "./command-line.js";
import { indent, lines } from "./output/layout.js";
import { noticesOf } from "./output/notices.js";
import { Output } from "./output/output.js";
import { printable, style } from "./output/terminal.js";
import { parse } from "./parsing/parse.js";
import { COMMANDS } from "./table.js";

async function runCommand(out: Output, name: string, command: Command, argv: readonly string[]): Promise<number> {
  const { input, flags } = await parse(name, command, argv);
  const cli = new Cli(out, flags, command.kind);
  try {
    const result = await command.run(cli, input);
    if (result === undefined) return 0;
    if (out.isJson) out.json(result);
    else {
      out.print(command.render?.(result, input, cli) ?? "");
      for (const notice of noticesOf(result)) out.warn(notice);
    }
    return command.exitCode?.(result, input) ?? 0;
  } finally {
    // The result is out by now, and a second value must not follow it.
    await cli.close().catch((error) => out.note(`The node did not close cleanly: ${asFleetmemError(error).message}`));
  }
}

async function route(out: Output, argv: readonly string[]): Promise<number> {
  const isHelpCommand = argv[0] === "help";
  const { name, next, rest } = findCommand(isHelpCommand ? argv.slice(1) : argv);
  const wantsHelp = isHelpCommand || argv.length === 0 || hasFlag(rest, "--help", "-h");
  const load = COMMANDS.get(name);
  if (load && !wantsHelp) {
    const command = await load();
    const run = runCommand(out, name, command, rest);
    return command.neverFails ? run.catch((error) => report(out, error) && 0) : run;
  }

  if (name === "" && (next === "version" || hasFlag(rest, "--version", "-V", "-v"))) {
    const { version } = (await import("../../package.json", { with: { type: "json" } })).default;
    out.result({ version }, version);
    return 0;
  }
  const { helpOf, noSuchCommand } = await import("./help.js");
  if (!load && (!wantsHelp || next !== undefined)) throw noSuchCommand(name, next);
  const help = await helpOf(name);
  out.result({ help: printable(help) }, help);
  return 0;
}

function report(out: Output, thrown: unknown): number {
  const error = asFleetmemError(thrown);
  if (out.isJson) out.json({ error });
  else {
    const saved = error.code === "quorum_not_met" && typeof error.details.id === "string" && `id: ${error.details.id}`;
    const { diff, text = "" } = error.details;
    const current = error.code === "stale_base" && text !== "" && indent(String(diff ?? text).trimEnd());
    out.note(lines(`${style.red(`error (${error.code}):`)} ${error.message}`, saved, current, `hint: ${error.hint}`));
  }
  if (error.cause instanceof Error && error.code === "internal") out.note(style.dim(error.cause.stack ?? ""));
  return ERROR_CODES[error.code].exit;
}

/** Runs one command line, and returns its exit code once all of its output has left the process. */
export async function run(argv: readonly string[]): Promise<number> {
  const out = new Output(hasFlag(argv, "--json"));
  const exitCode = await route(out, argv).catch((error) => report(out, error));
  await out.flush();
  return exitCode || Number(out.hasFailed);
}
