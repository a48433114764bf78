import type { Random } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Store } from "../../store/store.js";
import {
  dropExpiredSessions,
  findToken,
  type Issued,
  issueToken,
  revokeToken,
  type Token,
  type TokenGrant,
} from "./tokens.js";

export function signInRefused(): FleetmemError {
  const message = "That sign-in link was used already, has expired, or is for another node.";
  return new FleetmemError("unauthenticated", message, "Get a new one with `fleetmem dashboard`.");
}

/** A code that is good for one thing, once: becoming a dashboard session. */
export function issueSignIn(
  store: Store,
  random: Random,
  who: Pick<TokenGrant, "agent" | "readOnly">,
  nowMs: number,
): Issued {
  return store.write(() => {
    dropExpiredSessions(store, nowMs);
    const life = { createdAt: nowMs, expiresAt: nowMs + LIMITS.signInLifeMs };
    return issueToken(store, random, { ...who, ...life, workspaces: null, about: null, rate: null, role: "sign-in" });
  });
}

export async function redeemSignIn(
  store: Store,
  random: Random,
  code: string | undefined,
  nowMs: number,
): Promise<Issued> {
  const unspent = (): Token => {
    const token = findToken(store, code ?? "");
    if (token?.role === "sign-in" && (token.expiresAt ?? 0) > nowMs) return token;
    throw signInRefused();
  };
  // First without the write lock, which a stranger must not be able to take.
  unspent();
  return store.writeAsync(() => {
    const { id, ...grant } = unspent();
    revokeToken(store, id);
    const life = { createdAt: nowMs, expiresAt: nowMs + LIMITS.dashboardSessionMs };
    return issueToken(store, random, { ...grant, ...life, role: "operator" });
  });
}
