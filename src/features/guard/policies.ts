import { LIMITS } from "../../limits.js";
import type { Agent } from "../../names.js";
import type { Store } from "../../store/store.js";
import type { Policy } from "./verdict.js";

/** A policy and whose it is: one agent's, or with null the node's. */
export type HeldPolicy = Policy & { agent: string | null };

function select(store: Store, clause: string, ...values: string[]): HeldPolicy[] {
  return store
    .sql<{ agent: string; policy: string }>(`SELECT agent, policy FROM policies ${clause}`)
    .all(values)
    .map(({ agent, policy }) => ({ ...JSON.parse(policy), agent: agent || null }));
}

export function allPolicies(store: Store): HeldPolicy[] {
  return select(store, "ORDER BY agent");
}

/** The agent's own policy, else the node's. */
export function policyFor(store: Store, agent: Agent | undefined): HeldPolicy | null {
  return select(store, "WHERE agent IN (?, '') ORDER BY agent DESC", agent ?? "")[0] ?? null;
}

export function savePolicy(store: Store, agent: Agent | undefined, policy: Policy | null): void {
  store.write(() =>
    policy
      ? store.sql("INSERT OR REPLACE INTO policies VALUES (?, ?)").run(agent ?? "", JSON.stringify(policy))
      : store.sql("DELETE FROM policies WHERE agent = ?").run(agent ?? ""),
  );
}

/** A node that joins gets a policy with which it works offline, unless its owner has chosen one. */
export function ensureNodePolicy(store: Store): HeldPolicy {
  return store.write(() => {
    const chosen = policyFor(store, undefined);
    if (chosen) return chosen;
    const policy: Policy = { policy: "FALLBACK", toleranceSec: LIMITS.joinToleranceMs / 1000 };
    savePolicy(store, undefined, policy);
    return { ...policy, agent: null };
  });
}
