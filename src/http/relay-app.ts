import { Hono } from "hono";
import { asFleetmemError } from "../errors.js";
import { addTraffic, gauge, processRegistry } from "../monitoring/registry.js";
import { useAnEdge } from "../relay/operations.js";
import type { Relay } from "../relay/relay.js";
import * as sessions from "../relay/sessions.js";
import { type Backlog, backlogOf } from "../relay/status.js";
import type { Traffic } from "../sync/server/traffic.js";
import { type Api, failure, json } from "./context.js";
import { addPage } from "./dashboard.js";
import { bearerOf } from "./gate.js";

const BACKLOG: Record<keyof Backlog, [name: string, help: string]> = {
  frames: ["fleetmem_frames", "Frames in all logs"],
  unread: ["fleetmem_unread_frames", "Frames that this release cannot read"],
  unavailable: ["fleetmem_unavailable_versions", "Live versions whose text has not arrived"],
  purges: ["fleetmem_pending_purges", "Purges that have yet to finish"],
};

/** The API port of a replica. It shows counts and no names, so only the dashboard needs a token. */
export function createRelayApp(relay: Relay, traffic: Traffic): Api {
  const { parts } = relay;
  const registry = processRegistry();
  addTraffic(registry, traffic);
  let backlog: Backlog | undefined;
  const up = { name: "fleetmem_database_up", help: "1 if this replica can use its database." };
  gauge(registry, { ...up, read: () => (backlog ? 1 : 0) });
  for (const [field, [name, help]] of Object.entries(BACKLOG)) {
    gauge(registry, { name, help, read: () => backlog?.[field as keyof Backlog] ?? Number.NaN });
  }
  const orNothing = <T>(work: Promise<T>): Promise<T | undefined> => work.catch((error) => void parts.onError(error));

  const app: Api = new Hono();
  app.get("/healthz", async () => {
    const ok = (await orNothing(parts.roster())) !== undefined;
    return json({ ok }, ok ? 200 : 503);
  });
  app.get("/metrics", async () => {
    backlog = await orNothing(backlogOf(parts.database.query));
    return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
  });
  addPage(app);
  app.post("/v1/session", async (exchange) =>
    json({ ...(await sessions.redeem(parts, bearerOf(exchange))), readOnly: true, fleetOnly: true }, 201),
  );
  app.delete("/v1/session", (exchange) => sessions.end(parts, bearerOf(exchange)).then(() => json({})));
  app.post("/v1/calls/status", async (exchange) => {
    await sessions.requireSession(parts, bearerOf(exchange));
    return json(await relay.call("status", {}));
  });
  app.notFound(() => failure(useAnEdge("serve the HTTP API or MCP")));
  app.onError((error) => failure(asFleetmemError(error)));
  return app;
}
