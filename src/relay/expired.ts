import { MEMORY } from "../features/memory/kinds.js";
import { LIMITS } from "../limits.js";
import { ACTION } from "../log/header.js";
import type { Query } from "../log/postgres/database.js";
import type { ExpiryMark } from "../log/postgres/frames.js";
import { readContent } from "../records/content.js";
import { type ExpirySettings, isCollectable, wantedAgainAfter } from "../records/expiry.js";
import type { RelayParts } from "./parts.js";
import { relayProjector } from "./projector.js";

type Memory = Pick<ExpiryMark, "log" | "record">;

const MARK = "log, encode(record, 'hex') AS record, encode(frame, 'hex') AS frame";

function pagesOf<Item>(items: readonly Item[]): Item[][] {
  const size = LIMITS.relayPageRows;
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));
}

/** In the order that appends lock them. */
async function lockLogs(query: Query, memories: readonly Memory[]): Promise<void> {
  const logs = memories.map(({ log }) => log);
  await query("SELECT FROM logs WHERE id = ANY($1) ORDER BY workspace FOR UPDATE", logs);
}

/** The puts of these memories whose bodies are to go. */
async function duePuts(
  query: Query,
  memories: readonly Memory[],
  settings: ExpirySettings,
  nowMs: number,
): Promise<ExpiryMark[]> {
  const rows = await query<Omit<ExpiryMark, "expiresAt"> & { n: number; body: Buffer; storedAt: number }>(
    `SELECT n, put.* FROM json_to_recordset($1) AS k(n integer, log bigint, record text), LATERAL (
       SELECT ${MARK}, body, stored_at AS "storedAt" FROM changes c JOIN frames USING (log, position)
       WHERE c.record = decode(k.record, 'hex') AND c.log = k.log AND kind = ${MEMORY} AND action = ${ACTION.put}
         AND retired_at IS NULL AND body IS NOT NULL OFFSET 0) put`,
    JSON.stringify(memories.map(({ log, record }, n) => ({ n, log, record }))),
  );
  const puts = rows.map((row) => ({ ...row, content: readContent(MEMORY, row.body) }));
  return memories.flatMap((_, n) => {
    const own = puts.filter((put) => put.n === n);
    if (!isCollectable(own, settings, nowMs)) return [];
    return own.map(({ log, record, frame, content }) => ({ log, record, frame, expiresAt: content?.expiresAt ?? 0 }));
  });
}

/** The expired memories that are due for collection, and how many bodies they hold. */
export async function findExpired(
  query: Query,
  settings: ExpirySettings,
  nowMs: number,
): Promise<{ memories: Memory[]; bodies: number }> {
  const select = `SELECT ${MARK} FROM changes WHERE expires_at <= $1`;
  const due: ExpiryMark[] = [];
  for (const page of pagesOf(await query<Memory>(select, nowMs))) {
    due.push(...(await duePuts(query, page, settings, nowMs)));
  }
  return { memories: [...new Map(due.map((put) => [`${put.log}/${put.record}`, put])).values()], bodies: due.length };
}

/** Erases the bodies of those that are still due, since one may have been renewed meanwhile. Returns how many. */
export async function collectExpired(
  { database }: RelayParts,
  memories: readonly Memory[],
  { settings, nowMs, signal }: { settings: ExpirySettings; nowMs: number; signal: AbortSignal | undefined },
): Promise<number> {
  let erased = 0;
  for (const page of pagesOf(memories)) {
    if (signal?.aborted) break;
    erased += await database.transaction(async (query) => {
      await lockLogs(query, page);
      const due = await duePuts(query, page, settings, nowMs);
      await relayProjector.expire(query, due, nowMs);
      return due.length;
    });
  }
  return erased;
}

/** Undoes what a clock that was ahead collected, as far as edges still have it. */
export async function wantUnexpired({ database, clock }: RelayParts): Promise<void> {
  const select = `SELECT ${MARK}, NULL AS "expiresAt" FROM changes WHERE expired_at > $1`;
  for (const page of pagesOf(await database.query<ExpiryMark>(select, wantedAgainAfter(clock.now())))) {
    await database.transaction(async (query) => {
      await lockLogs(query, page);
      await relayProjector.expire(query, page, clock.now());
    });
  }
}
