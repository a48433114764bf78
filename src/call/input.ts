import type * as z from "zod";
import { FleetmemError } from "../errors.js";
import { isJsonObject } from "../json.js";

type Issue = z.core.$ZodIssue;

const ISSUES_SHOWN = 5;
const FIELD_LIST = "The fields are:";

/** Whether a hint only lists an operation's fields, which is no help where the caller sees other names. */
export function isFieldList(hint: string): boolean {
  return hint.startsWith(FIELD_LIST);
}

function isTooLarge(issue: Issue): boolean {
  return (
    (issue.code === "too_big" && issue.origin !== "number" && issue.origin !== "int") ||
    (issue.code === "custom" && issue.params?.tooLarge)
  );
}

function describe(issue: Issue): string {
  const field = `"${issue.path.join(".")}"`;
  switch (issue.code) {
    case "unrecognized_keys":
      return `there is no field "${[...issue.path, issue.keys[0]?.slice(0, 40)].join(".")}"`;
    case "invalid_type":
      if (issue.input === undefined) return `${field} is required`;
      return `${field} must be ${{ int: "a whole number", array: "a list", object: "an object" }[issue.expected as string] ?? `a ${issue.expected}`}`;
    case "invalid_value":
      return `${field} must be one of ${issue.values.join(", ")}`;
    case "too_big":
      return `${field} is over ${issue.maximum}${{ string: " characters", array: " items" }[issue.origin as string] ?? ""}`;
    case "too_small":
      return issue.origin === "number" ? `${field} cannot be under ${issue.minimum}` : `${field} is empty`;
    default:
      return `${field} ${issue.message}`;
  }
}

/** Models send a list or an object as JSON inside a string. */
export function unwrapped(value: unknown): unknown {
  try {
    return typeof value === "string" && /^\s*[[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** Models send null or "" for a field that they mean to leave out. */
function withoutBlanks(schema: z.ZodObject, input: Record<string, unknown>): Record<string, unknown> {
  const isBlank = (name: string, value: unknown): boolean =>
    value === null ||
    value === undefined ||
    (value === "" && schema.shape[name]?.safeParse(undefined).success !== false);
  if (!Object.keys(input).some((name) => isBlank(name, input[name]))) return input;
  return Object.fromEntries(Object.entries(input).filter(([name, value]) => !isBlank(name, value)));
}

/** Validates an operation's input, or throws an error that names each field at fault. */
export function parseInput<Schema extends z.ZodObject>(
  schema: Schema,
  input: unknown,
  keepsBlanks = false,
): z.output<Schema> {
  const fields = (): string => `${FIELD_LIST} ${Object.keys(schema.shape).join(", ") || "none"}.`;
  if (input !== undefined && input !== null && !isJsonObject(input)) {
    throw new FleetmemError("invalid_input", "The input must be an object.", fields());
  }
  const given = keepsBlanks ? (input ?? {}) : withoutBlanks(schema, input ?? {});
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  const issues = schema.safeParse(given, { reportInput: true }).error?.issues ?? [];
  const causes = issues.slice(0, ISSUES_SHOWN).map(describe).join("; ");
  throw issues.some(isTooLarge)
    ? new FleetmemError("too_large", `Too large: ${causes}.`, "Shorten it, or split it into several writes.")
    : new FleetmemError("invalid_input", `Invalid input: ${causes}.`, fields());
}
