import { markExpired, unmarkExpired, wantBody } from "../../log/body-tables.js";
import { SLOTS_PER_FRAME } from "../../log/sqlite-frames.js";
import { type ExpirySettings, expiryCutoff, isCollectable, wantedAgainAfter } from "../../records/expiry.js";
import type { RecordState, Version } from "../../records/model.js";
import type { RecordProjector } from "../../records/projector.js";
import type { Records } from "../../records/records.js";
import { type Pacing, pacer, writeInSlices } from "../../store/pace.js";
import { setting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import type { MEMORY } from "../memory/kinds.js";

export interface ExpiryParts extends Pacing {
  records: Records;
  projector: RecordProjector;
}

type Memory = RecordState<typeof MEMORY>;

function settingsOf(store: Store): ExpirySettings {
  return { retention: setting(store, "retention"), "retention.expired": setting(store, "retention.expired") };
}

/** The puts of the memory whose bodies are to go: all that are held, or none. */
function duePuts({ store }: ExpiryParts, memory: Memory | undefined, nowMs: number): Version<typeof MEMORY>[] {
  const storedAt = store.values<[number]>(
    `SELECT stored_at FROM frames WHERE seq = CAST(? AS INTEGER) / ${SLOTS_PER_FRAME}`,
  );
  const puts = memory?.puts.filter(({ hasBody }) => hasBody) ?? [];
  const held = puts.map(({ content, slot }) => ({ content, storedAt: storedAt.get(slot)?.[0] ?? nowMs }));
  return isCollectable(held, settingsOf(store), nowMs) ? puts : [];
}

/** The expired memories that are due for collection, and how many bodies they hold. */
export async function findExpired(parts: ExpiryParts, nowMs: number): Promise<{ refs: number[]; bodies: number }> {
  const { store, records, clock } = parts;
  const pace = pacer(clock);
  const cutoffMs = expiryCutoff(settingsOf(store), nowMs);
  const query =
    "SELECT ref FROM records INDEXED BY records_expiring WHERE expires_at <= ? AND (episode OR expires_at <= ?)";
  const found = { refs: [] as number[], bodies: 0 };
  for (const [ref] of store.values<[number]>(query).all(nowMs, cutoffMs)) {
    const { length } = duePuts(parts, records.load(ref) as Memory | undefined, nowMs);
    if (length > 0) found.refs.push(ref);
    found.bodies += length;
    await pace();
  }
  return found;
}

/** Erases the bodies of those that are still due, since one may have been renewed meanwhile. Returns how many. */
export async function collectExpired(
  parts: ExpiryParts,
  refs: readonly number[],
  nowMs: number,
  signal?: AbortSignal,
): Promise<number> {
  const { store, records, projector } = parts;
  let next = 0;
  let erased = 0;
  const step = (): boolean => {
    const memory = records.load(refs[next++] as number) as Memory | undefined;
    const puts = duePuts(parts, memory, nowMs);
    const erase = (): void => {
      for (const { slot, content } of puts) markExpired(store, slot, content?.expiresAt);
    };
    if (memory && puts.length > 0) projector.changeBodies(memory, erase);
    erased += puts.length;
    return next < refs.length;
  };
  if (refs.length > 0) await writeInSlices(parts, step, signal);
  return erased;
}

/** Makes a body that was collected as expired a missing one, which a peer or a snapshot may fill. */
export function wantAgain({ store, projector }: ExpiryParts, record: RecordState, slot: number): void {
  projector.changeBodies(record, () => {
    if (unmarkExpired(store, slot)) wantBody(store, slot, record.log);
  });
}

/** Undoes what a clock that was ahead collected, as far as peers still have it. */
export async function wantUnexpired(parts: ExpiryParts, signal?: AbortSignal): Promise<void> {
  const { store, records, clock } = parts;
  const after = wantedAgainAfter(clock.now());
  if (!store.sql("SELECT 1 FROM expired_bodies WHERE expires_at > ?").get(after)) return;
  const rows = store
    .values<[ref: number, slot: number]>(
      "SELECT ref, slot FROM versions CROSS JOIN expired_bodies USING (slot) WHERE expires_at > ?",
    )
    .all(after);
  const step = (): boolean => {
    const [ref = 0, slot = 0] = rows.pop() ?? [];
    const record = records.load(ref);
    if (record) wantAgain(parts, record, slot);
    return rows.length > 0;
  };
  await writeInSlices(parts, step, signal);
}
