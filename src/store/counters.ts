import type { Store } from "./store.js";

/** Counts something that went wrong, for every process on the node. A count that cannot be saved is dropped. */
export function countFailure(store: Store, name: string): void {
  const upsert = "INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1";
  // On a full disk the caller must still get the failure that was being counted.
  store.writeNote(() => store.sql(upsert).run(name)).catch(() => {});
}

export function failuresCounted(store: Store, name: string): number {
  return store.sql<{ count: number }>("SELECT count FROM counters WHERE name = ?").get(name)?.count ?? 0;
}
