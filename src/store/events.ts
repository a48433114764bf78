import { LIMITS } from "../limits.js";
import type { Store } from "./store.js";

/** Something that an operator should know happened. It holds names and fingerprints, never a record's text. */
export interface NodeEvent {
  type: string;
  at: number;
  detail: Record<string, string | number>;
}

export function recordEvent(store: Store, { type, at, detail }: NodeEvent): void {
  store.write(() => {
    const added = store
      .sql("INSERT INTO events (type, at, detail) VALUES (?, ?, ?)")
      .run(type, at, JSON.stringify(detail));
    store.sql("DELETE FROM events WHERE id <= ?").run(Number(added.lastInsertRowid) - LIMITS.eventsKept);
  });
}

/** Newest first. */
export function recentEvents(store: Store, limit: number): NodeEvent[] {
  return store
    .sql<{ type: string; at: number; detail: string }>("SELECT type, at, detail FROM events ORDER BY id DESC LIMIT ?")
    .all(limit)
    .map((row) => ({ ...row, detail: JSON.parse(row.detail) }));
}
