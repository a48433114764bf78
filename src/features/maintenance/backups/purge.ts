import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { ACTION } from "../../../log/header.js";
import type { NodeKey } from "../../../log/keys.js";
import { slotOf } from "../../../log/sqlite-frames.js";
import type { RecordState } from "../../../records/model.js";
import type { Records } from "../../../records/records.js";
import { recordEvent } from "../../../store/events.js";
import { type Pacing, pacer } from "../../../store/pace.js";
import { saveSetting, setting } from "../../../store/settings.js";
import { removeDatabase } from "../../../store/snapshots.js";
import type { Store } from "../../../store/store.js";
import { writeWhole } from "../../../store/whole-file.js";
import { scrubSnapshot } from "../purge-copies.js";
import { asBackupError, noteFailure } from "./failure.js";
import { backupsIn, draftsIn, ownFolder, requireFolder } from "./folder.js";
import { lastSeq } from "./schedule.js";

export interface BackupPurgeParts extends Pacing {
  key: NodeKey;
  records: Records;
}

/** Names the frame up to which purges have reached a folder. It lives there, since drives are swapped and come back. */
const MARK_FILE = "purged-through";

function markOf(store: Store, seq: number): string {
  const frame = store.sql<{ id: string }>("SELECT lower(hex(id)) AS id FROM frames WHERE seq = ?").get(seq);
  return `${seq} ${frame?.id ?? "-"}\n`;
}

/** 0 if the folder has no mark, or one that another database left. */
function markedSeq(store: Store, file: string): number {
  const mark = existsSync(file) ? readFileSync(file, "utf8") : "";
  const seq = Number.parseInt(mark, 10) || 0;
  return mark === markOf(store, seq) ? seq : 0;
}

async function purgedAfter({ store, records, clock }: BackupPurgeParts, seq: number): Promise<RecordState[]> {
  const pace = pacer(clock);
  const query = "SELECT DISTINCT ref FROM versions WHERE action = ? AND slot >= ?";
  const purged: RecordState[] = [];
  for (const { ref } of store.sql<{ ref: number }>(query).all(ACTION.purge, slotOf(seq + 1, 0))) {
    const record = records.load(ref);
    if (record?.purges.length) purged.push(record);
    await pace();
  }
  return purged;
}

/** Takes out of a folder's backups the text of `latest`, and of every purge that the folder has missed. */
export async function scrubBackups(
  parts: BackupPurgeParts,
  folder: string,
  latest: readonly RecordState[] = [],
): Promise<void> {
  const { store, clock } = parts;
  requireFolder(folder);
  const markFile = join(folder, MARK_FILE);
  const { purgesMissed } = setting(store, "backups");
  const [from, to] = [purgesMissed > 0 ? 0 : markedSeq(store, markFile), lastSeq(store)];
  const records = [...latest, ...(from < to ? await purgedAfter(parts, from) : [])];
  const purged = [...new Map(records.map((record) => [record.ref, record])).values()];
  if (purged.length > 0) {
    for (const draft of draftsIn(folder)) rmSync(draft, { force: true });
    for (const file of backupsIn(folder)) {
      if (!existsSync(file) || (await scrubSnapshot(parts, file, purged))) continue;
      removeDatabase(file);
      const detail = { file: basename(file), reason: "purge" };
      await store.writeGrouped(() => recordEvent(store, { type: "copy_removed", at: clock.now(), detail }));
    }
  }
  if (from < to) writeWhole(markFile, markOf(store, to));
  if (purgesMissed === 0) return;
  await store.writeGrouped(() => {
    const state = setting(store, "backups");
    if (state.purgesMissed === purgesMissed) saveSetting(store, "backups", { ...state, purgesMissed: 0 });
  });
}

/** A folder that is away does not hold up a purge in the home. The miss is reported until it has been made good. */
export async function purgeBackups(parts: BackupPurgeParts, purged: readonly RecordState[]): Promise<void> {
  const { store } = parts;
  const folder = ownFolder(parts);
  if (folder === undefined) return;
  try {
    await scrubBackups(parts, folder, purged);
  } catch (error) {
    await noteFailure(parts, asBackupError(error, folder));
    await store.writeGrouped(() => {
      const state = setting(store, "backups");
      saveSetting(store, "backups", { ...state, purgesMissed: state.purgesMissed + 1 });
    });
  }
}
