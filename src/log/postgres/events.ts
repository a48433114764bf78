import { LIMITS } from "../../limits.js";
import type { NodeEvent } from "../../store/events.js";
import type { Query } from "./database.js";

export async function recordEvent(query: Query, { type, at, detail }: NodeEvent): Promise<void> {
  await query(
    `WITH added AS (INSERT INTO events (type, at, detail) VALUES ($1, $2, $3) RETURNING id)
     DELETE FROM events WHERE id IN (
       SELECT id FROM events WHERE id <= (SELECT id FROM added) - ${LIMITS.eventsKept} FOR UPDATE SKIP LOCKED)`,
    type,
    at,
    JSON.stringify(detail),
  );
}

/** Newest first. */
export function recentEvents(query: Query, limit: number): Promise<NodeEvent[]> {
  return query<NodeEvent>("SELECT type, at, detail FROM events ORDER BY id DESC LIMIT $1", limit);
}
