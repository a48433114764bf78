import { unwrapped } from "../call/input.js";
import type { OperationName } from "../catalog.js";
import { FleetmemError } from "../errors.js";
import { isJsonObject } from "../json.js";
import type { ClientIdentity, Connection } from "./connection.js";

/**
 * How a tool shows a field to models. Its type, and whether it is required, come from the operation. A string is a
 * description in place of the operation's, "" leaves it out, and `{}` keeps it. Every word costs room in each prompt.
 */
export type Field = string | FieldDetails;

export interface FieldDetails {
  description?: string;
  /** For a field of the tool's own, or for a list of which models should give just one. */
  type?: "string";
  enum?: string[];
  /** Asks models for a field that the operation can do without. */
  isRequired?: boolean;
  /** For a list of objects: the fields of theirs that are shown. */
  fields?: Record<string, Field>;
}

export type Arguments = Record<string, unknown>;

export interface Answer {
  /** For the model: compact, and complete without `data`. */
  text: string;
  data: object;
}

export interface Tool {
  name: string;
  description: string;
  effect: "reads" | "adds" | "changes";
  /** A model must see it without searching for it. */
  isEssential?: true;
  /** Offered to a read-only token, though it has an effect. */
  isForReaders?: true;
  /** Offered on a connection that is confined to one subject. */
  keepsToSubject?: true;
  /** The operations that take its fields. Where several have a field, the first defines it. */
  operations: OperationName[];
  fields(identity: ClientIdentity): Record<string, Field>;
  /** Fields of the operation that are accepted, but not worth a place in every prompt. */
  unlisted?: string[];
  run(connection: Connection, args: Arguments): Promise<Answer>;
}

export function fieldsHint(tool: Tool, identity: ClientIdentity): string {
  return `The fields of ${tool.name} are: ${Object.keys(tool.fields(identity)).join(", ") || "none"}.`;
}

/** The arguments that say something. Their values are the operation's to check. */
export function argumentsOf(tool: Tool, identity: ClientIdentity, sent: unknown): Arguments {
  const listed = Object.keys(tool.fields(identity));
  const hint = fieldsHint(tool, identity);
  const given = unwrapped(sent || {});
  if (!isJsonObject(given)) {
    throw new FleetmemError("invalid_input", "The arguments must be an object.", hint);
  }
  // An empty text is something to say: it clears a document, and is refused as a memory.
  const entries = Object.entries(given).filter(([name, value]) => value !== null && (value !== "" || name === "text"));
  const [stray] = entries.find(([name]) => !listed.includes(name) && !tool.unlisted?.includes(name)) ?? [];
  if (stray === undefined) return Object.fromEntries(entries);
  const isIdentity = ["agent", "workspace", "session"].includes(stray);
  const cause = isIdentity ? `The server sets the ${stray}.` : `There is no field "${stray.slice(0, 40)}".`;
  throw new FleetmemError("invalid_input", cause, hint);
}
