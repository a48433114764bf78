import type { Uses } from "../call/parts.js";
import { confinedTo } from "../call/scope.js";
import { ASSETS, type AssetPath, answerAsset } from "../dashboard/assets.js";
import { Trend } from "../dashboard/trend.js";
import { FleetmemError } from "../errors.js";
import { redeemSignIn } from "../features/fleet/sign-in.js";
import { revokeToken, type Token } from "../features/fleet/tokens.js";
import type { LagParts } from "../sync/peers/freshness.js";
import { type Api, type Exchange, json } from "./context.js";
import { bearerOf, type Gate } from "./gate.js";

export function addPage(app: Api): void {
  for (const path of Object.keys(ASSETS) as AssetPath[]) app.get(path, ({ req }) => answerAsset(path, req.raw.headers));
}

/** Adds the page, its sessions and its plot's samples. Returns what stops the sampling. */
export function addDashboard(app: Api, gate: Gate, parts: LagParts & Uses<"random">): () => void {
  const { store, clock, random } = parts;
  const trend = new Trend(parts);
  const operatorOf = (exchange: Exchange): Token => {
    const token = gate.admit(exchange);
    if (token.role === "operator") return token;
    throw new FleetmemError("forbidden", "This is for a dashboard session.", "Sign in with `fleetmem dashboard`.");
  };

  addPage(app);
  app.post("/v1/session", async (exchange) => {
    const { secret, token } = await redeemSignIn(store, random, bearerOf(exchange), clock.now());
    return json({ token: secret, agent: token.agent, readOnly: token.readOnly }, 201);
  });
  app.delete("/v1/session", async (exchange) => {
    const { id } = operatorOf(exchange);
    return json({ id: (await store.writeAsync(() => revokeToken(store, id))).id });
  });
  app.get("/v1/trend", (exchange) => {
    const { about } = operatorOf(exchange);
    if (about !== null) throw confinedTo(about, "The trend covers the whole node.");
    return json({ points: trend.points });
  });
  return () => trend.stop();
}
