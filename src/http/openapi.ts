import * as z from "zod";
import manifest from "../../package.json" with { type: "json" };
import { loadOperation } from "../catalog.js";
import { ERROR_CODES } from "../errors.js";
import { changeEventSchema } from "../features/changes/feed.js";
import { LIMITS } from "../limits.js";
import { ABOUT_HEADER } from "./about.js";
import { callSchema } from "./calls.js";
import { EVENTS_PATH } from "./events.js";
import { ROUTES, type Route } from "./routes.js";

type Schema = z.core.JSONSchema.JSONSchema;
type Part = Record<string, unknown>;

const STRING = { type: "string" } as const;

const FAILURES = {
  400: "The input is invalid, lacks an identity, or holds a credential",
  401: "The token is missing, revoked or expired",
  403: "The token or its agent may not do this",
  404: "There is no such record",
  409: "The base is stale, or the key was used for another request",
  413: `The body is over ${LIMITS.httpBodyBytes} bytes or nested over ${LIMITS.jsonDepth} deep, or a field is too long`,
  429: "The token is over its rate",
  500: "Storage failed",
  503: "A write is saved but unconfirmed, or a fresh read could not be made",
};

const ERROR: Schema = {
  type: "object",
  required: ["error"],
  properties: {
    error: {
      type: "object",
      description: "Some codes add fields, such as the current `version` and `text` for stale_base",
      required: ["code", "message", "hint"],
      properties: { code: { type: "string", enum: Object.keys(ERROR_CODES) }, message: STRING, hint: STRING },
    },
  },
};

/** Results stay open to more fields, so that a client made from one release works with the next. */
function schemaOf(schema: z.ZodType, io: "input" | "output"): Schema {
  const { $schema: _, ...converted } = z.toJSONSchema(schema, {
    io,
    unrepresentable: "any",
    override: ({ jsonSchema }) => {
      if (io === "output" && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    },
  });
  return converted;
}

function asJson(schema: Schema): Part {
  return { content: { "application/json": { schema } } };
}

function parameter(name: string, place: "path" | "query" | "header", field: Schema, required = false): Part {
  const { description, ...schema } = field;
  return { name, in: place, description, required, schema: place === "path" ? { minLength: 1, ...schema } : schema };
}

function aboutParameter(): Part {
  const description =
    "Confines this call to one subject, as a token with `about` is confined. Percent-encoded UTF-8. The response repeats it";
  return parameter(ABOUT_HEADER, "header", { ...STRING, minLength: 1, description });
}

function failures(): Part {
  return Object.fromEntries(
    Object.keys(FAILURES).map((status) => [status, { $ref: `#/components/responses/${status}` }]),
  );
}

async function describe(route: Route): Promise<Part & { responses: Part; parameters: Part[] }> {
  const { summary, input, output } = await loadOperation(route.operation);
  const { properties = {}, required = [], ...whole } = schemaOf(input, "input");
  const fields = properties as Record<string, Schema>;
  if (fields.session) fields.session.minLength = 1;
  const inPath = [...route.path.matchAll(/\{(\w+)\}/g)].map(([, name = ""]) => name);
  const rest = Object.entries(fields).filter(([name]) => !inPath.includes(name) && name !== route.adapter?.replaces);
  const needed = [...required, ...(route.needsSession ? ["session"] : [])].filter(
    (name) => !inPath.includes(name) && name in fields,
  );
  const hasBody = route.method !== "GET" && route.method !== "DELETE";
  const isConditional = route.versioned && route.method === "GET";
  const header = (name: string, description: string): Part => parameter(name, "header", { ...STRING, description });

  const parameters = [
    ...inPath.map((name) => parameter(name, "path", fields[name] ?? STRING, true)),
    ...(hasBody ? [] : rest.map(([name, field]) => parameter(name, "query", field, needed.includes(name)))),
    ...("key" in fields ? [header("Idempotency-Key", "The same as `key`")] : []),
    ...("base" in fields ? [header("If-Match", "The same as `base`: the ETag that was read")] : []),
    ...(isConditional ? [header("If-None-Match", "An ETag that the caller holds")] : []),
    aboutParameter(),
  ];
  const body = { ...whole, properties: Object.fromEntries(rest), required: needed };
  const result = {
    ...asJson(schemaOf(route.adapter?.resultSchema(output()) ?? output(), "output")),
    ...(route.versioned && { headers: { ETag: { description: "The version", schema: STRING } } }),
  };
  return {
    operationId: route.operation,
    summary,
    parameters,
    ...(hasBody && { requestBody: { required: needed.length > 0, ...asJson(body) } }),
    responses: {
      200: { description: route.creates ? "Nothing new was made" : "Done", ...result },
      ...(route.creates && { 201: { description: "Created", ...result } }),
      ...(isConditional && { 304: { description: "Unchanged" } }),
      ...failures(),
    },
  };
}

async function describeEvents(): Promise<Part> {
  const { parameters } = await describe({ method: "GET", path: EVENTS_PATH, operation: "changes" });
  return {
    operationId: "events",
    summary: "Follow a workspace's changes as server-sent events. The stream does not end",
    parameters: [...parameters, parameter("Last-Event-ID", "header", { ...STRING, description: "Wins over `after`" })],
    responses: {
      200: {
        description: "Events named `change`, whose data is a ChangeEvent; also `reset` and `error`",
        content: { "text/event-stream": { schema: STRING } },
      },
      ...failures(),
    },
  };
}

function describeCalls(): Part {
  const names = [...new Set(ROUTES.map((route) => route.operation))];
  return {
    operationId: "call",
    summary: "Call an operation by its name, as the thin client does",
    parameters: [parameter("operation", "path", { ...STRING, enum: names }, true), aboutParameter()],
    requestBody: asJson(schemaOf(callSchema, "input")),
    responses: { 200: { description: "The operation's result", ...asJson({ type: "object" }) }, ...failures() },
  };
}

function describeOpen(operationId: string, summary: string): Part {
  return {
    operationId,
    summary,
    security: [],
    responses: { 200: { description: "Done", ...asJson({ type: "object" }) } },
  };
}

/** Made from the operations' own schemas and the table of routes, so it cannot drift from what is served. */
export async function openApiDocument(): Promise<Part> {
  const paths: Record<string, Part> = {};
  for (const route of ROUTES) {
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: await describe(route) };
  }
  const error = asJson({ $ref: "#/components/schemas/Error" });
  return {
    openapi: "3.1.0",
    info: { title: "fleetmem", version: manifest.version, description: manifest.description },
    security: [{ token: [] }],
    paths: {
      ...paths,
      [EVENTS_PATH]: { get: await describeEvents() },
      "/v1/calls/{operation}": { post: describeCalls() },
      "/healthz": {
        get: describeOpen("health", "Say that the server is up. It answers 503 once it must be restarted"),
      },
      "/openapi.json": { get: describeOpen("openapi", "This document") },
    },
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer", description: "From `fleetmem token create`" } },
      schemas: { Error: ERROR, ChangeEvent: schemaOf(changeEventSchema(), "output") },
      responses: Object.fromEntries(
        Object.entries(FAILURES).map(([status, description]) => [status, { description, ...error }]),
      ),
    },
  };
}
