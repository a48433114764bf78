import { sleep } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import { clearPurges, lastPendingPurge } from "../../log/body-tables.js";
import type { Workspace } from "../../names.js";
import type { RecordState } from "../../records/model.js";
import type { Records } from "../../records/records.js";
import type { RecordView } from "../../records/view.js";
import { recordEvent } from "../../store/events.js";
import type { Home } from "../../store/home.js";
import { runOffThread } from "../../store/off-thread.js";
import { type Pacing, pacer, writeInSlices } from "../../store/pace.js";
import { saveSetting, setting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import { DOCUMENT } from "../documents/kinds.js";
import type { LateProposals } from "../documents/late-proposals.js";
import { type BackupPurgeParts, purgeBackups } from "./backups/purge.js";
import { withLockFile } from "./lock-file.js";
import { purgeCopies } from "./purge-copies.js";
import { wipeUnused } from "./wipe/wipe.js";

export interface PurgeParts extends BackupPurgeParts {
  home: Home;
  records: Records;
  lateProposals: LateProposals;
  views: readonly RecordView[];
}

/** False if a reader still holds an older moment of the database. Waiting for it must not keep writers out. */
async function emptyWal({ store, clock }: Pacing): Promise<boolean> {
  const truncate = `PRAGMA busy_timeout = ${LIMITS.sliceMs}; PRAGMA wal_checkpoint(PASSIVE)`;
  for (let tries = 0; tries < LIMITS.walTries; tries++) {
    const [isBusy] = await runOffThread(store.file, truncate, "PRAGMA wal_checkpoint(TRUNCATE)");
    if (!isBusy) return true;
    await sleep(clock, LIMITS.sliceMs);
  }
  return false;
}

async function purgedRecords({ store, records, clock }: PurgeParts, last: number): Promise<RecordState[]> {
  const pace = pacer(clock);
  const query =
    "SELECT DISTINCT ref FROM pending_purges p JOIN records r ON r.log = p.log AND r.id = p.record WHERE p.id <= ?";
  const purged: RecordState[] = [];
  for (const { ref } of store.sql<{ ref: number }>(query).all(last)) {
    const record = records.load(ref);
    if (record?.purges.length) purged.push(record);
    await pace();
  }
  return purged;
}

/** A purge that release 1 stored, or that a rebuild found, has not been followed to its document's proposals. */
async function sweepProposals({ store, lateProposals }: PurgeParts): Promise<void> {
  const workspaces = store.values<[Workspace]>(
    `SELECT DISTINCT workspace FROM pending_purges p JOIN logs l ON l.id = p.log
     JOIN records r ON r.log = p.log AND r.id = p.record AND r.kind = ${DOCUMENT}`,
  );
  for (const [workspace] of workspaces.all()) await store.writeAsync(() => lateProposals.sweep(workspace));
}

async function scrubViews(parts: PurgeParts, last: number): Promise<void> {
  const { store, views } = parts;
  if (setting(store, "purgesScrubbed") >= last) return;
  for (const view of views) {
    const steps = view.scrub?.();
    if (steps) await writeInSlices(parts, () => !steps.next().done);
  }
  await store.writeAsync(() => saveSetting(store, "purgesScrubbed", last));
}

/** Where the file cannot be wiped in place, it is rewritten. That keeps writers out for as long as it takes. */
async function wipeOrRewrite(parts: PurgeParts): Promise<boolean> {
  const { store, clock } = parts;
  const answer = await wipeUnused(store.file);
  if ("isWiped" in answer) return answer.isWiped;
  // While a reader holds the WAL, each try would add a copy of the database to it.
  if (!(await emptyWal(parts))) return false;
  await runOffThread(store.file, "PRAGMA secure_delete = ON; VACUUM");
  const event = { type: "purge_rewrote", at: clock.now(), detail: { cause: answer.failure } };
  await store.writeAsync(() => recordEvent(store, event));
  return true;
}

async function eraseFromFiles(parts: PurgeParts, last: number): Promise<boolean> {
  const { store } = parts;
  if (setting(store, "purgesRewritten") < last && !(await wipeOrRewrite(parts))) return false;
  // Until the WAL is empty, recovery from a crash would copy its old pages over the wiped ones. After that, no
  // snapshot of an earlier moment is still being written either.
  if (!(await emptyWal(parts))) return false;
  await store.writeAsync(() => saveSetting(store, "purgesRewritten", last));
  const purged = await purgedRecords(parts, last);
  await purgeCopies(parts, purged);
  await purgeBackups(parts, purged);
  return true;
}

async function finishPending(parts: PurgeParts): Promise<boolean> {
  const { store } = parts;
  await sweepProposals(parts);
  const last = lastPendingPurge(store);
  if (last === 0) return true;
  await scrubViews(parts, last);
  if (!store.db.memory && !(await eraseFromFiles(parts, last))) return false;
  await store.writeAsync(() => clearPurges(store, last));
  return true;
}

const running = new WeakMap<Store, Promise<unknown>>();

/**
 * The fold deletes purged bodies from the tables. This takes them out of the index, free space, the WAL and the
 * node's own snapshots. False if it must be tried again; each step can be repeated, by any process. It waits for
 * `waitMs` if another process is at it.
 */
export function finishPurges(parts: PurgeParts, waitMs = 0): Promise<boolean> {
  const { store } = parts;
  const finish = (): Promise<boolean> => finishPending(parts);
  // Two processes at once would each keep the other from emptying the WAL.
  const finishAlone = async (): Promise<boolean> =>
    (await withLockFile(parts, { name: "purge.lock", waitMs }, finish)) ?? false;
  // Purges that arrive during one pass share the next.
  const pass = (running.get(store) ?? Promise.resolve()).then(() => (store.db.memory ? finish() : finishAlone()));
  running.set(
    store,
    pass.catch(() => {}),
  );
  return pass;
}
