import { DAY_MS } from "../limits.js";
import type { Fingerprint } from "../names.js";
import type { Store } from "./store.js";

/** What a node keeps about itself. operations/config.ts says which of these users may set, and how they type them. */
export interface Settings {
  /** In milliseconds. */
  retention: number;
  "quorum.writes": number;
  "quorum.peers": string[];
  "embeddings.provider": "none" | "local" | "openai";
  "embeddings.model": string | null;
  "embeddings.url": string | null;
  "embeddings.keyFile": string | null;
  "embeddings.dir": string | null;

  /** The founder's fingerprint, which names the fleet. */
  fleet: Fingerprint | null;
  /** Where peers last could reach this node, for invites. */
  served: { address: string; pinned: boolean } | null;
  lease: { holder: string; host: string; pid: number; renewedAt: number } | null;
  /** Since when this node may lack writes that it once confirmed. Until it catches up, no fresh read counts it. */
  unsettledSince: number | null;
  /** Since when this node has run without a database that it lost. Until it catches up, reads say `needsReseed`. */
  refillingSince: number | null;
}

const DEFAULTS: Settings = {
  retention: 30 * DAY_MS,
  "quorum.writes": 1,
  "quorum.peers": [],
  "embeddings.provider": "none",
  "embeddings.model": null,
  "embeddings.url": null,
  "embeddings.keyFile": null,
  "embeddings.dir": null,
  fleet: null,
  served: null,
  lease: null,
  unsettledSince: null,
  refillingSince: null,
};

/** Read from the database each time, so every process on the node obeys a change at once. */
export function setting<Key extends keyof Settings>(store: Store, key: Key): Settings[Key] {
  const row = store.sql<{ value: string }>("SELECT value FROM settings WHERE key = ?").get(key);
  return row ? JSON.parse(row.value) : DEFAULTS[key];
}

export function saveSetting<Key extends keyof Settings>(store: Store, key: Key, value: Settings[Key]): void {
  store.write(() => store.sql("INSERT OR REPLACE INTO settings VALUES (?, ?)").run(key, JSON.stringify(value)));
}

/** Each mark differs from the last, so that a catch-up which began before it cannot clear it. */
export function markUnsettled(store: Store, nowMs: number): void {
  store.write(() => {
    store.sql("UPDATE links SET settled_for = NULL").run();
    saveSetting(store, "unsettledSince", Math.max(nowMs, (setting(store, "unsettledSince") ?? 0) + 1));
  });
}
