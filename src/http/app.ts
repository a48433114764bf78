import { Hono } from "hono";
import { asFleetmemError, FleetmemError } from "../errors.js";
import type { Node } from "../node.js";
import { asStorageError } from "../store/failures.js";
import { answerCall } from "./calls.js";
import { type Api, type ApiEnv, type Exchange, failure, json } from "./context.js";
import { addDashboard } from "./dashboard.js";
import { EVENTS_PATH, EventStreams } from "./events.js";
import { Gate } from "./gate.js";
import type { McpSessions } from "./mcp.js";
import { refuseForeignPages } from "./origin.js";
import { answerRoute } from "./rest.js";
import { patternOf, ROUTES } from "./routes.js";

export interface AppOptions {
  /** Names, other than this machine's own, by which /mcp is reached. */
  hosts?: readonly string[] | undefined;
  /** Runs before the API's routes are added: its middleware sees every request, and its own routes can use the gate. */
  extend?: ((app: Api, gate: Gate) => void) | undefined;
}

/** 405 where the path has other methods, else 404. */
function answerUnrouted(app: Api, { req }: Exchange): Response {
  const allowed = ["GET", "POST", "PUT", "PATCH", "DELETE"].filter((method) =>
    app.router.match(method, req.path)[0].some(([[, route]]) => route.method === method),
  );
  const message = `There is no route ${req.method} ${req.path.slice(0, 200)}.`;
  if (allowed.length === 0) return failure(new FleetmemError("not_found", message, "/openapi.json lists the routes."));
  const allow = allowed.join(", ");
  return json({ error: new FleetmemError("invalid_input", message, `This path takes ${allow}.`) }, 405, { allow });
}

export function createApp(node: Node, options: AppOptions, isLocal: boolean): { app: Api; close(): Promise<void> } {
  const app = new Hono<ApiEnv>();
  const gate = new Gate(node.parts);
  options.extend?.(app, gate);

  app.get("/healthz", () => {
    try {
      node.parts.store.requireCurrent();
      return json({ ok: true });
    } catch {
      // It needs a restart. The caller has no token, so it is not told where the home is.
      return json({ ok: false }, 503);
    }
  });
  for (const route of ROUTES) {
    app.on(route.method, patternOf(route.path), (exchange) => {
      exchange.set("operation", route.operation);
      return answerRoute(node, route, exchange, gate.admit(exchange));
    });
  }
  app.post("/v1/calls/:operation", (exchange) => answerCall(node, exchange, gate.admit(exchange)));

  const stopSampling = addDashboard(app, gate, node.parts);

  const events = new EventStreams(node, gate);
  app.get(patternOf(EVENTS_PATH), (exchange) => {
    exchange.set("operation", "changes");
    return events.answer(exchange, gate.admit(exchange));
  });

  // Neither the MCP SDK nor the operations' result schemas are loaded until someone asks for them.
  let document: Promise<unknown> | undefined;
  app.get("/openapi.json", async () => {
    document ??= import("./openapi.js").then(({ openApiDocument }) => openApiDocument());
    return json(await document);
  });
  let sessions: Promise<McpSessions> | undefined;
  app.on(["GET", "POST", "DELETE"], "/mcp", async (exchange) => {
    refuseForeignPages(exchange.env.incoming.headers, { isLocal, hosts: options.hosts ?? [] });
    const token = gate.admit(exchange);
    sessions ??= import("./mcp.js").then(({ McpSessions }) => new McpSessions(node));
    return (await sessions).answer(exchange, token);
  });

  app.notFound((exchange) => answerUnrouted(app, exchange));
  app.onError((thrown, exchange) => {
    const error = asFleetmemError(asStorageError(thrown, node.parts.store.file));
    exchange.set("failure", error);
    return failure(error);
  });
  const close = async (): Promise<void> => {
    stopSampling();
    events.close();
    await (await sessions)?.close();
  };
  return { app, close };
}
