import type { Clock } from "../../../clock.js";
import { decodeFrame, type Frame } from "../../../log/frame.js";
import { type Projector, SqliteFrames } from "../../../log/sqlite-frames.js";
import { Records } from "../../../records/records.js";
import { pacer } from "../../../store/pace.js";
import { closePinned } from "../../../store/snapshots.js";
import { Store } from "../../../store/store.js";

/** A node's database as it was at one moment. Reading it takes no lock, so the node works on meanwhile. */
export interface ReadSnapshot {
  store: Store;
  frames: SqliteFrames;
  records: Records;
  /** Await it often. */
  pace(): Promise<void> | undefined;
}

function readOnly(): never {
  throw new Error("Invariant broken: a snapshot is only read");
}

const NO_FOLDER: Projector = { fold: readOnly, fill: readOnly };

export async function withReadSnapshot<T>(
  { store: live, clock }: { store: Store; clock: Clock },
  read: (snapshot: ReadSnapshot) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  // A database in memory has no second connection.
  const store = live.db.memory ? live : new Store(live.file, clock);
  try {
    if (store !== live) store.db.exec("BEGIN; SELECT count(*) FROM logs");
    const frames = new SqliteFrames(store, NO_FOLDER, clock, readOnly);
    return await read({ store, frames, records: new Records(store), pace: pacer(clock, signal) });
  } finally {
    if (store !== live) await closePinned(live.file, store);
  }
}

/** Undefined if there is no such frame, or its envelope is malformed. */
export function frameAt(store: Store, seq: number): Frame | undefined {
  const row = store.sql<{ bytes: Buffer }>("SELECT bytes FROM frames WHERE seq = ?").get(seq);
  return row && decodeFrame(row.bytes);
}
