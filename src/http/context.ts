import type { HttpBindings } from "@hono/node-server";
import type { Context, Hono } from "hono";
import type { OperationName } from "../catalog.js";
import { ERROR_CODES, type FleetmemError } from "../errors.js";
import type { Token } from "../features/fleet/tokens.js";

/** The variables are what a middleware, such as one for logs or metrics, can read after `next()`. */
export interface ApiEnv {
  Bindings: HttpBindings;
  Variables: { token: Token | undefined; operation: OperationName | undefined; failure: FleetmemError | undefined };
}

export type Api = Hono<ApiEnv>;
export type Exchange = Context<ApiEnv>;

/** With plain headers and a string body, the Node adapter writes to the socket without building a web Response. */
export function json(value: unknown, status = 200, headers?: Record<string, string>): Response {
  return new Response(JSON.stringify(value), {
    status,
    headers: {
      "content-type": "application/json",
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
      ...headers,
    },
  });
}

export function failure(error: FleetmemError, body: unknown = { error }): Response {
  const { retryAfterSec } = error.details;
  return json(body, ERROR_CODES[error.code].status, {
    ...(error.code === "unauthenticated" ? { "www-authenticate": 'Bearer realm="fleetmem"' } : {}),
    ...(typeof retryAfterSec === "number" ? { "retry-after": String(Math.ceil(retryAfterSec)) } : {}),
  });
}
