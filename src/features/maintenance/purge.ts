import { sleep } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import { clearPurges, lastPendingPurge } from "../../log/body-tables.js";
import type { Workspace } from "../../names.js";
import type { RecordState } from "../../records/model.js";
import type { Records } from "../../records/records.js";
import type { RecordView } from "../../records/view.js";
import type { Home } from "../../store/home.js";
import { runOffThread } from "../../store/off-thread.js";
import { type Pacing, pacer } from "../../store/pace.js";
import { saveSetting, setting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import { DOCUMENT } from "../documents/kinds.js";
import type { LateProposals } from "../documents/late-proposals.js";
import { type BackupPurgeParts, purgeBackups } from "./backups/purge.js";
import { purgeCopies } from "./purge-copies.js";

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

async function finishUpTo(parts: PurgeParts, last: number): Promise<boolean> {
  const { store, views } = parts;
  if (setting(store, "purgesRewritten") < last) {
    for (const view of views) await store.writeAsync(() => view.scrub());
    // secure_delete zeroes a row where it is now, but a page that was split or merged keeps old copies in its gap.
    if (!store.db.memory) await runOffThread(store.file, "PRAGMA secure_delete = ON; VACUUM");
    await store.writeAsync(() => saveSetting(store, "purgesRewritten", last));
  }
  if (!store.db.memory) {
    // The WAL comes first: once it is empty, no snapshot of an earlier moment is still being written.
    if (!(await emptyWal(parts))) return false;
    const purged = await purgedRecords(parts, last);
    await purgeCopies(parts, purged);
    await purgeBackups(parts, purged);
  }
  await store.writeAsync(() => clearPurges(store, last));
  return true;
}

const running = new WeakMap<Store, Promise<unknown>>();

/**
 * The fold deletes purged bodies from the tables. This takes them out of the index, free space, the WAL and the
 * node's own snapshots. False if it must be tried again; each step can be repeated, by any process.
 */
export function finishPurges(parts: PurgeParts): Promise<boolean> {
  const { store } = parts;
  // Purges that arrive during one pass share the next.
  const pass = (running.get(store) ?? Promise.resolve()).then(async () => {
    await sweepProposals(parts);
    const last = lastPendingPurge(store);
    return last === 0 || finishUpTo(parts, last);
  });
  running.set(
    store,
    pass.catch(() => {}),
  );
  return pass;
}
