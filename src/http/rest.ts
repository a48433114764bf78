import type * as z from "zod";
import type { Fields } from "../call/route.js";
import type { Backend } from "../catalog.js";
import { loadOperation } from "../catalog.js";
import { FleetmemError } from "../errors.js";
import type { Token } from "../features/fleet/tokens.js";
import type { ReadReport } from "../features/guard/shapes.js";
import { isJsonObject } from "../json.js";
import { foldName } from "../names.js";
import { jsonOf, readBody } from "./body.js";
import { type Exchange, json } from "./context.js";
import { callerOf } from "./gate.js";
import type { Route } from "./routes.js";

/** A repeated parameter is a list. */
export function queryOf({ req }: Exchange): Fields {
  if (!req.url.includes("?")) return {};
  return Object.fromEntries(Object.entries(req.queries()).map(([name, all]) => [name, all.length > 1 ? all : all[0]]));
}

/** `?dryRun` alone turns the flag on. Read as a blank, it would be dropped, and the call would do the real thing. */
function bareFlagsOf({ req }: Exchange, shape: Record<string, z.ZodType>): Fields {
  const isFlag = (name: string): boolean =>
    name === "local" || (Object.hasOwn(shape, name) && shape[name]?.safeParse(true).data === true);
  const parameters = req.url.split("?")[1]?.split("&") ?? [];
  return Object.fromEntries(parameters.filter(isFlag).map((name) => [name, true]));
}

/** The operation's hint names flags and variables, which a request does not have. A command in backticks keeps its own. */
function requestHint({ hint, details: { missing } }: FleetmemError, shape: object): string {
  if (Array.isArray(missing)) {
    return `Send ${missing.map((field) => `"${field}"`).join(" and ")} in the body or the query string.`;
  }
  return hint.replace(/`[^`]*`|--([a-z-]+)/g, (whole, flag = "") => {
    const field = flag.replace(/-(.)/g, (_: string, letter: string) => letter.toUpperCase());
    return field === "local" || Object.hasOwn(shape, field) ? `"${field}"` : whole;
  });
}

async function bodyOf({ env }: Exchange, route: Route): Promise<Fields> {
  const body = route.method === "GET" ? undefined : jsonOf(await readBody(env.incoming));
  if (body === undefined || isJsonObject(body)) return body ?? {};
  throw new FleetmemError("invalid_input", "The body is not a JSON object.", "Send the fields as one JSON object.");
}

function unquoted(value: string): string {
  return value.trim().replace(/^(?:W\/)?"(.*)"$/, "$1");
}

/** A field that is given in two places must agree with itself. */
function merge(input: Fields, field: string, value: string | undefined, place: string): void {
  if (!value) return;
  if (input[field] && input[field] !== value) {
    throw new FleetmemError("invalid_input", `"${field}" differs from ${place}.`, "Give it once.");
  }
  input[field] = value;
}

function optionalText(field: string, value: unknown): string | undefined {
  if (value === undefined || value === null || typeof value === "string") return value || undefined;
  throw new FleetmemError("invalid_input", `Invalid input: "${field}" must be a string.`, "Or leave it out.");
}

/** A conflict, a proposal or a fall back to stale data is news, though the version is the same. */
function isUnchanged(result: Fields, known: string | undefined): boolean {
  const {
    version,
    conflicts = [],
    proposals = [],
    guard,
  } = result as { version: string; conflicts?: []; proposals?: [] } & Partial<ReadReport>;
  const hasNews = conflicts.length + proposals.length > 0 || guard?.verdict === "USE_STALE_FALLBACK";
  return !hasNews && known !== undefined && known.split(",").map(unquoted).includes(version);
}

export async function answerRoute(backend: Backend, route: Route, exchange: Exchange, token: Token): Promise<Response> {
  const { req } = exchange;
  const { shape } = (await loadOperation(route.operation)).input;
  const input = { ...queryOf(exchange), ...bareFlagsOf(exchange, shape), ...(await bodyOf(exchange, route)) };
  const { workspace: inPath, ...params } = req.param() as Record<string, string>;
  for (const [field, value] of Object.entries(params)) merge(input, field, value, "the path");
  if ("key" in shape) merge(input, "key", unquoted(req.header("idempotency-key") ?? ""), "Idempotency-Key");
  if ("base" in shape) merge(input, "base", unquoted(req.header("if-match") ?? ""), "If-Match");

  // Identity and `local` belong to the caller, unless the operation has a field of that name.
  const take = (field: string): unknown => {
    if (field in shape || !(field in input)) return undefined;
    const value = input[field];
    delete input[field];
    return value;
  };
  const workspace = optionalText("workspace", take("workspace"));
  if (inPath && workspace && foldName(workspace) !== foldName(inPath)) {
    throw new FleetmemError("invalid_input", '"workspace" differs from the path.', "Give it once.");
  }
  const caller = callerOf(token, {
    agent: optionalText("agent", take("agent")),
    workspace: inPath ?? workspace,
    session: optionalText("session", take("session")) ?? (route.needsSession ? undefined : `token:${token.id}`),
    local: /^true$/i.test(String(take("local"))),
  });

  const { adapter } = route;
  const answer = (await backend.call(route.operation, adapter?.input(input) ?? input, caller).catch((error) => {
    if (!(error instanceof FleetmemError)) throw error;
    const { code, message, details, cause } = error;
    throw Object.assign(new FleetmemError(code, message, requestHint(error, shape), details), { cause });
  })) as Fields;
  const result = adapter?.result(answer) ?? answer;
  const isNew = route.creates && result.created !== false && !(route.method === "PUT" && input.base);
  const headers = route.versioned && { etag: `"${result.version}"` };
  if (headers && route.method === "GET" && isUnchanged(result, req.header("if-none-match"))) {
    return new Response(null, { status: 304, headers });
  }
  return json(result, isNew ? 201 : 200, headers);
}
