import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Database } from "better-sqlite3";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { SLOTS_PER_FRAME } from "../../log/sqlite-frames.js";
import type { Fingerprint, FrameId } from "../../names.js";
import { readContent } from "../../records/content.js";
import { isPurged } from "../../records/fold.js";
import type { RecordState, Version } from "../../records/model.js";
import type { Records } from "../../records/records.js";
import { recordEvent } from "../../store/events.js";
import { flushFolder } from "../../store/folders.js";
import type { Home } from "../../store/home.js";
import { runOffThread } from "../../store/off-thread.js";
import { type Pacing, pacer } from "../../store/pace.js";
import { managedSnapshots, removeDatabase, removeDrafts, snapshotsDir } from "../../store/snapshots.js";
import { openSqlite } from "../../store/sqlite.js";
import { DOCUMENT, PROPOSAL } from "../documents/kinds.js";
import { documentIdOf, isForPurgedText } from "../documents/proposal-purge.js";
import { MEMORY } from "../memory/kinds.js";
import { unlessDamaged } from "./copy.js";

/** What a restore and a later purge read. Every other table is dropped, so no view can keep a word. */
const TABLES_KEPT = ["logs", "frames", "bodies", "records", "versions", "pending_purges", "sqlite_sequence"];

/** Where damaged databases are moved to, and where their replacements are built. */
export function damagedDir(home: Home): string {
  return join(home.dir, "damaged");
}

interface CopyParts extends Pacing {
  records: Records;
}

interface Trace {
  ref: number;
  slots: number[];
}

type VersionRow = Pick<Version, "id" | "slot" | "action"> & { ref: number; parents: string };

/** Undefined if the copy never had the record, or had finished these very purges of it. */
function traceIn(db: Database, record: RecordState): Trace | undefined {
  const versions = db
    .prepare<unknown[], VersionRow>(
      `SELECT r.ref, v.slot, v.action, v.parents, lower(hex(f.id)) AS id
       FROM logs l JOIN records r ON r.log = l.id JOIN versions v USING (ref)
       JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME} WHERE l.workspace = ? AND r.id = unhex(?) AND r.kind = ?`,
    )
    .all(record.workspace, record.id, record.kind);
  const [first] = versions;
  const isPending = db.prepare("SELECT 1 FROM pending_purges WHERE record = unhex(?)").get(record.id);
  if (!first || (!isPending && record.purges.every((purge) => versions.some(({ id }) => id === purge.id))))
    return undefined;
  const purged = versions.filter((version) =>
    isPurged(record.kind, { ...version, time: 0, parents: version.parents.split(",") as FrameId[] }, record.purges),
  );
  return { ref: first.ref, slots: purged.map(({ slot }) => slot) };
}

type ProposalRow = { ref: number; slot: number; time: number; signer: Fingerprint; body: Buffer };

/** A copy may hold a proposal whose text this node has collected since, or that it never got back. */
function proposalsIn(db: Database, records: Records, document: RecordState): Trace[] {
  if (document.kind !== DOCUMENT) return [];
  const rows = db.prepare<[string], ProposalRow>(
    `SELECT r.ref, v.slot, f.time, lower(hex(f.signer)) AS signer, b.bytes AS body
     FROM logs l JOIN records r ON r.log = l.id JOIN versions v USING (ref) JOIN bodies b USING (slot)
     JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME}
     WHERE l.workspace = ? AND r.kind = ${PROPOSAL} AND r.kind <> ${MEMORY}`,
  );
  const traces: Trace[] = [];
  for (const { ref, slot, body, ...put } of rows.iterate(document.workspace)) {
    const content = readContent(PROPOSAL, body);
    if (!content || documentIdOf(document.workspace, { content }) !== document.id) continue;
    if (isForPurgedText({ ...put, content }, records.history(document))) traces.push({ ref, slots: [slot] });
  }
  return traces;
}

function scrubScript(db: Database, traces: readonly Trace[]): string {
  const query = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual')";
  const dropped = db
    .prepare<[], string>(query)
    .pluck()
    .all()
    .filter((name) => !TABLES_KEPT.includes(name) && !name.startsWith("sqlite_"));
  return `
    BEGIN IMMEDIATE;
    ${dropped.map((name) => `DROP TABLE IF EXISTS "${name.replaceAll('"', '""')}";`).join("")}
    DELETE FROM bodies WHERE slot IN (${traces.flatMap((trace) => trace.slots).join()});
    UPDATE records SET (live, subject, checksum) = (0, NULL, NULL) WHERE ref IN (${traces.map(({ ref }) => ref).join()});
    COMMIT; VACUUM;
    -- VACUUM cuts off the file's old end after its last sync. One more write syncs that too.
    PRAGMA user_version = ${db.pragma("user_version", { simple: true })}`;
}

/** The statements that take the purged text out of a copy: "" if it has none, undefined if it cannot be read. */
async function planScrub(parts: CopyParts, file: string, purged: readonly RecordState[]): Promise<string | undefined> {
  const pace = pacer(parts.clock);
  // Not read-only, so that the journal of a scrub that was killed is rolled back.
  const db = openSqlite(file, { fileMustExist: true, timeout: LIMITS.busyTimeoutMs });
  try {
    const traces: Trace[] = [];
    for (const record of purged) {
      const found = unlessDamaged(() => [traceIn(db, record) ?? [], proposalsIn(db, parts.records, record)].flat());
      if (!found) return undefined;
      traces.push(...found);
      await pace();
    }
    return traces.length === 0 ? "" : unlessDamaged(() => scrubScript(db, traces));
  } finally {
    db.close();
  }
}

/** False if the snapshot is too damaged to be rewritten. */
export async function scrubSnapshot(parts: CopyParts, file: string, purged: readonly RecordState[]): Promise<boolean> {
  const script = await planScrub(parts, file, purged);
  try {
    if (script) await runOffThread(file, script);
    return script !== undefined;
  } catch (error) {
    if (error instanceof FleetmemError && error.details.reason === "corrupt") return false;
    throw error;
  }
}

/** Takes purged text out of the copies in a home. A copy that may hold it and cannot be rewritten is removed. */
export async function purgeCopies(parts: CopyParts & { home: Home }, purged: readonly RecordState[]): Promise<void> {
  const { home, store, clock } = parts;
  const discard = (file: string): Promise<void> => {
    removeDatabase(file);
    const detail = { file: basename(file), reason: "purge" };
    return store.writeAsync(() => recordEvent(store, { type: "copy_removed", at: clock.now(), detail }));
  };
  removeDrafts(home);
  for (const { file } of managedSnapshots(home)) {
    if (existsSync(file) && !(await scrubSnapshot(parts, file, purged))) await discard(file);
  }
  for (const name of existsSync(damagedDir(home)) ? readdirSync(damagedDir(home)) : []) {
    const file = join(damagedDir(home), name);
    if (name.includes(".partial")) rmSync(file, { force: true });
    else if (name.endsWith(".db") && (await planScrub(parts, file, purged)) !== "") await discard(file);
  }
  // A power cut would bring back a removed copy, or the journal that undoes a scrub.
  for (const dir of [snapshotsDir(home), damagedDir(home)]) if (existsSync(dir)) flushFolder(dir);
}
