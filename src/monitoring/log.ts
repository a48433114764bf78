import pino, { type Logger } from "pino";
import { asFleetmemError, FleetmemError, systemCodeOf } from "../errors.js";

export type Log = Logger;

const LEVELS = ["debug", "info", "warn", "error", "silent"];

/** One JSON object a line. Callers log names, codes and numbers, and never anything that a user wrote. */
export function openLog(level: string, write: (line: string) => void): Log {
  if (!LEVELS.includes(level)) {
    throw new FleetmemError("invalid_input", `"${level}" is not a log level.`, `Use one of: ${LEVELS.join(", ")}.`);
  }
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, formatters, base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, { write });
}

/** An error's message may quote a memory, a query or a key. Only storage's is logged: it names a file and a cause. */
export function describeError(thrown: unknown): Record<string, unknown> {
  const { code, message, hint, cause } = asFleetmemError(thrown);
  if (code === "storage_failed") return { code, error: message, hint };
  if (!(cause instanceof Error)) return { code };
  const { name, stack = "" } = cause;
  const start = stack.indexOf(cause.message);
  const frames = start < 0 ? [] : stack.slice(start + cause.message.length).match(/(?<=^ {4}at ).*/gm);
  return { code, error: systemCodeOf(cause) || name, stack: frames ?? [] };
}
