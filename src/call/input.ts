import type * as z from "zod";
import { FleetmemError } from "../errors.js";
import { isJsonObject, jsonOrText } from "../json.js";
import type { Fields } from "./route.js";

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
  return typeof value === "string" && /^\s*[[{]/.test(value) ? jsonOrText(value) : value;
}

/**
 * Models send null or "" for a field that they mean to leave out. A required field keeps its "". With `keepsUnknown`,
 * so does a field that the shape lacks, for the schema to refuse.
 */
export function withoutBlanks(shape: z.ZodObject["shape"], input: Fields, keepsUnknown = false): Fields {
  const isBlank = (name: string): boolean => {
    const value = input[name];
    if (value !== "" && value !== undefined) return value === null;
    if (!Object.hasOwn(shape, name)) return !keepsUnknown;
    return value === undefined || shape[name].safeParse(undefined).success;
  };
  if (!Object.keys(input).some(isBlank)) return input;
  return Object.fromEntries(Object.entries(input).filter(([name]) => !isBlank(name)));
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
  const given = keepsBlanks ? (input ?? {}) : withoutBlanks(schema.shape, input ?? {});
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  const issues = schema.safeParse(given, { reportInput: true }).error?.issues ?? [];
  const causes = issues.slice(0, ISSUES_SHOWN).map(describe).join("; ");
  throw issues.some(isTooLarge)
    ? new FleetmemError("too_large", `Too large: ${causes}.`, "Shorten it, or split it into several writes.")
    : new FleetmemError("invalid_input", `Invalid input: ${causes}.`, fields());
}
