// The tools as a client lists them. This loads every operation that a tool calls, so the server imports it on demand.
// It cannot use `loadOperation`, since `fleetmemTools` needs the schemas without waiting.
import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Operation } from "../call/operation.js";
import type { OperationName } from "../catalog.js";
import { invariant } from "../errors.js";
import * as decisions from "../features/decisions/operations.js";
import * as edit from "../features/documents/operations/edit.js";
import * as proposals from "../features/documents/operations/proposals.js";
import * as read from "../features/documents/operations/read.js";
import { reconcile } from "../features/guard/operations/obligations.js";
import { forget } from "../features/memory/operations/forgetting.js";
import * as memories from "../features/memory/operations/memories.js";
import { inbox, send } from "../features/messages/operations.js";
import { recall } from "../features/recall/operations/recall.js";
import { taskAdd } from "../features/tasks/operations/edit.js";
import { taskList } from "../features/tasks/operations/read.js";
import { writeBack } from "../workflows/write-back/operations.js";
import type { ClientIdentity } from "./connection.js";
import type { Quirks } from "./quirks.js";
import type { Field, FieldDetails, Tool } from "./tool.js";
import { offeredTools } from "./toolbox.js";

const OPERATIONS: Record<string, unknown> = {
  ...memories,
  forget,
  recall,
  ...read,
  ...edit,
  ...proposals,
  ...decisions,
  writeBack,
  reconcile,
  taskAdd,
  taskList,
  send,
  inbox,
};

/** All that a tool's schema may say. Some clients reject a whole server over one union, `$ref` or format. */
interface Schema {
  type: string;
  description?: string;
  enum?: string[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

const inputs = new Map<string, Schema>();

/** An operation's input with only these fields, since converting the others would be wasted. */
function inputOf(operation: OperationName, fields: string[]): Schema {
  const key = `${operation} ${fields}`;
  const known = inputs.get(key);
  if (known) return known;
  const { shape } = (OPERATIONS[operation] as Operation).input;
  const picked = z.object(Object.fromEntries(Object.entries(shape).filter(([name]) => fields.includes(name))));
  const schema = z.toJSONSchema(picked, { io: "input", unrepresentable: "any" }) as Schema;
  inputs.set(key, schema);
  return schema;
}

function fieldSchema(field: FieldDetails, defined: Schema | undefined): Schema {
  const { type = defined?.type, description = defined?.description, fields } = field;
  invariant(type, "a tool's field is an operation's, or has a type of its own");
  const item = type === "array" ? defined?.items : undefined;
  return {
    type,
    ...(description && { description }),
    ...(field.enum && { enum: field.enum }),
    ...(item && { items: fields ? objectSchema(fields, [item]) : { type: item.type } }),
  };
}

/** Picks fields from the objects that may take them. One is required if all of those objects require it. */
function objectSchema(fields: Record<string, Field>, objects: Schema[]): Schema {
  const properties: Record<string, Schema> = {};
  const required: string[] = [];
  for (const [name, field] of Object.entries(fields)) {
    const details = typeof field === "string" ? { description: field } : field;
    const [defined] = objects.flatMap((object) => object.properties?.[name] ?? []);
    properties[name] = fieldSchema(details, defined);
    if (details.isRequired || objects.every((object) => object.required?.includes(name))) required.push(name);
  }
  return { type: "object", properties, ...(required.length > 0 && { required }) };
}

export function inputSchemaOf(tool: Tool, identity: ClientIdentity): ListedTool["inputSchema"] {
  const fields = tool.fields(identity);
  const taken = tool.operations.map((operation) => inputOf(operation, Object.keys(fields)));
  return objectSchema(fields, taken) as ListedTool["inputSchema"];
}

export function listTools(identity: ClientIdentity, quirks: Quirks): ListedTool[] {
  return offeredTools(identity).map((tool) => ({
    name: tool.name,
    description: tool.description,
    inputSchema: inputSchemaOf(tool, identity),
    // `codex exec` has nobody to ask, and so refuses a tool that may write to the outside world.
    annotations:
      tool.effect === "reads"
        ? { readOnlyHint: true }
        : { destructiveHint: tool.effect === "changes", openWorldHint: false },
    ...((tool.isEssential || quirks.defersTools) && { _meta: { "anthropic/alwaysLoad": true } }),
  }));
}
