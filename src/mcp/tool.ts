import { unwrapped } from "../call/input.js";
import { FleetmemError } from "../errors.js";
import type { ClientIdentity, Connection } from "./connection.js";

/** All that a schema may say. Some clients reject a whole server over one union, `$ref` or format. */
export interface Schema {
  type: "string" | "integer" | "boolean" | "array" | "object";
  description?: string;
  enum?: string[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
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
  /** Offered to a read-only token, though it has an effect. */
  isForReaders?: true;
  /** Offered on a connection that is confined to one subject. */
  keepsToSubject?: true;
  fields(identity: ClientIdentity): Record<string, Schema>;
  required?: string[];
  /** Fields of the operation that are accepted, but not worth a place in every prompt. */
  unlisted?: string[];
  run(connection: Connection, args: Arguments): Promise<Answer>;
}

function described(type: Schema["type"]): (description?: string) => Schema {
  return (description) => (description ? { type, description } : { type });
}

export const string = described("string");
export const integer = described("integer");
export const boolean = described("boolean");

export function listOf(items: Schema, description?: string): Schema {
  return { ...described("array")(description), items };
}

export function objectOf(properties: Record<string, Schema>, required: string[] = []): Schema {
  return { type: "object", properties, ...(required.length > 0 ? { required } : {}) };
}

export function fieldsHint(tool: Tool, identity: ClientIdentity): string {
  return `The fields of ${tool.name} are: ${Object.keys(tool.fields(identity)).join(", ") || "none"}.`;
}

/** The arguments that say something. Their values are the operation's to check. */
export function argumentsOf(tool: Tool, identity: ClientIdentity, sent: unknown): Arguments {
  const listed = Object.keys(tool.fields(identity));
  const hint = fieldsHint(tool, identity);
  const given = unwrapped(sent || {});
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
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
