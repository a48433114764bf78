import { type Cancel, jittered } from "../clock.js";
import { type Collection, type CollectOptions, eraseIfDue } from "../features/maintenance/collect.js";
import { LIMITS } from "../limits.js";
import type { Query } from "../log/postgres/database.js";
import { recordEvent } from "../log/postgres/events.js";
import { collectionPeriodMs, judgeClock } from "../records/retention.js";
import { collectExpired, findExpired, wantUnexpired } from "./expired.js";
import type { RelayParts } from "./parts.js";
import { type RelaySettings, readSettings, saveSettings } from "./settings.js";
import { UnreadFrames } from "./unread.js";

/** "fmvc" */
const VACUUM_LOCK = 0x666d7663;

async function watchClock(
  { database: { query }, clock }: RelayParts,
  settings: RelaySettings,
): Promise<number | undefined> {
  const { note, event, pausedUntil } = judgeClock(settings.clock, clock.now(), settings.retention);
  if (note) await saveSettings(query, { clock: note });
  if (event) await recordEvent(query, event);
  if (note) await reviewWindows(query, clock.now());
  return pausedUntil;
}

/** Gives an early window to each retired body whose own starts in the future, and to no other: see log/body-tables.ts. */
async function reviewWindows(query: Query, nowMs: number): Promise<void> {
  await query(
    `UPDATE changes SET early_at = CASE WHEN early_at IS NULL THEN $1::bigint END WHERE ctid = ANY(ARRAY(
       SELECT ctid FROM changes WHERE (retired_at > $2 AND early_at IS NULL)
       OR (early_at IS NOT NULL AND coalesce(retired_at, 0) <= $2) FOR UPDATE SKIP LOCKED))`,
    ...[nowMs, nowMs + LIMITS.clockLeadMs],
  );
}

const IS_DUE = "(retired_at <= $1 OR (early_at <= $1 AND retired_at IS NOT NULL))";

/** Erases bodies that are past the retention window. It takes no snapshot: backups are the database's own. */
export async function collect(parts: RelayParts, options: CollectOptions = {}): Promise<Collection> {
  const { dryRun, signal } = options;
  const { database, clock } = parts;
  const { query } = database;
  const settings = await readSettings(query);
  const pausedUntil = await watchClock(parts, settings);
  const nowMs = clock.now();
  const cutoffMs = nowMs - settings.retention;
  await reviewWindows(query, nowMs);
  if (!dryRun) await wantUnexpired(parts);
  const [counted] = await query<{ count: number }>(`SELECT count(*) FROM changes WHERE ${IS_DUE}`, cutoffMs);
  const { memories, bodies } = await findExpired(query, settings, nowMs);
  return eraseIfDue({ expired: (counted?.count ?? 0) + bodies, pausedUntil }, options, async () => {
    let erased = 0;
    for (let page = 1; page > 0 && !signal?.aborted; erased += page) {
      const rows = await query(
        `UPDATE changes SET body = NULL, retired_at = NULL, early_at = NULL WHERE ctid = ANY(ARRAY(
           SELECT ctid FROM changes WHERE ${IS_DUE} LIMIT ${LIMITS.relayPageRows} FOR UPDATE SKIP LOCKED)) RETURNING 1`,
        cutoffMs,
      );
      page = rows.length;
    }
    erased += await collectExpired(parts, memories, { settings, nowMs, signal });
    await saveSettings(query, { collectedAt: clock.now() });
    await recordEvent(query, { type: "collected", at: clock.now(), detail: { erased } });
    return { erased };
  });
}

/** A purge's bodies leave the table when it arrives. It is pending until VACUUM has removed their dead rows too. */
export async function finishPurges({ database }: RelayParts): Promise<void> {
  // An older transaction, such as a running pg_dump, still sees those rows, and VACUUM would leave them.
  const ripe = await database.query<{ id: number }>(
    `SELECT id FROM pending_purges p WHERE NOT EXISTS (
       SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
       AND greatest(age(backend_xmin), age(backend_xid)) >= age(p.xmin))`,
  );
  if (ripe.length === 0) return;
  const vacuum = async (query: Query): Promise<void> => {
    const [lock] = await query<{ taken: boolean }>(`SELECT pg_try_advisory_lock(${VACUUM_LOCK}) AS taken`);
    if (!lock?.taken) return;
    await query("VACUUM (TRUNCATE false) changes");
    await query(
      "DELETE FROM pending_purges WHERE id = ANY($1)",
      ripe.map(({ id }) => id),
    );
  };
  await database.session(vacuum, { isPatient: true });
}

/** Every replica does the upkeep, so none is special. Two that do it at once only share the work. */
export class Upkeep {
  private readonly stopping = new AbortController();
  private cancel: Cancel = () => {};
  private running: Promise<void> = Promise.resolve();

  private readonly unread: UnreadFrames;

  constructor(private readonly parts: RelayParts) {
    this.unread = new UnreadFrames(parts);
  }

  foldUnread(): Promise<void> {
    return this.unread.fold(this.stopping.signal);
  }

  start(): void {
    const { clock, random, onError } = this.parts;
    if (this.stopping.signal.aborted) return;
    const run = (): void => {
      this.running = this.tick()
        .catch(onError)
        .then(() => this.start());
    };
    this.cancel = clock.after(jittered(random, LIMITS.relayUpkeepMs), run, { background: true });
  }

  stop(): Promise<void> {
    this.stopping.abort();
    this.cancel();
    return this.running;
  }

  private async tick(): Promise<void> {
    const { parts } = this;
    await parts.challenges.prune();
    await this.foldUnread();
    await finishPurges(parts);
    const settings = await readSettings(parts.database.query);
    const isDue = Math.abs(parts.clock.now() - (settings.collectedAt ?? 0)) >= collectionPeriodMs(settings.retention);
    await (isDue ? collect(parts, { signal: this.stopping.signal }) : watchClock(parts, settings));
  }
}
