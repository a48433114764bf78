import type { Database } from "better-sqlite3";
import { systemCodeOf } from "../../errors.js";
import { decodeFrame, type Parcel } from "../../log/frame.js";
import { SLOTS_PER_FRAME, slotOf } from "../../log/sqlite-frames.js";
import type { Workspace } from "../../names.js";
import { PERSONAL_WORKSPACES } from "../../store/settings.js";

/** No frame takes less room, so a database's size bounds its frames' numbers. */
const SMALLEST_FRAME_BYTES = 128;

/** What `read` returns, or undefined where it meets a damaged page or a table that is gone. */
export function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (/^SQLITE_(CORRUPT|NOTADB|ERROR|IOERR|TOOBIG)/.test(systemCodeOf(error))) return undefined;
    throw error;
  }
}

/** The logs in another database: a snapshot, or what is left of a damaged one. Nothing in it is trusted. */
export class Copy {
  /** Rows that could not be read as frames. */
  unreadable = 0;

  constructor(private readonly db: Database) {}

  localWorkspaces(): Workspace[] {
    const query = "SELECT workspace FROM logs WHERE local = 1";
    return unlessDamaged(() => this.db.prepare<[], Workspace>(query).pluck().all()) ?? [];
  }

  personalWorkspaces(): Workspace[] {
    return unlessDamaged(() => this.db.prepare<[], Workspace>(PERSONAL_WORKSPACES).pluck().all()) ?? [];
  }

  parcelsIn(workspace: Workspace): Parcel[] {
    const query = "SELECT seq FROM frames WHERE log = (SELECT id FROM logs WHERE workspace = ?) ORDER BY position";
    const numbers = unlessDamaged(() => this.db.prepare<[string], number>(query).pluck().all(workspace)) ?? [];
    const read = this.reader();
    return numbers.flatMap((seq) => read(seq) ?? []);
  }

  /** In the order stored. Each is looked up alone, so a bad page costs only its own frames, which come as undefined. */
  *parcels(): Generator<Parcel | undefined> {
    const number = (query: string): number | undefined =>
      unlessDamaged(() => this.db.prepare<[], number>(query).pluck().get());
    const most =
      (number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") ?? 0) / SMALLEST_FRAME_BYTES;
    const last = number("SELECT coalesce(max(seq), 0) FROM frames") ?? number("SELECT sum(position) FROM logs");
    const read = this.reader();
    for (let seq = 1; seq <= Math.min(last ?? most, most); seq++) {
      const parcel = read(seq);
      if (!parcel && last !== undefined) this.unreadable++;
      yield parcel;
    }
  }

  private reader(): (seq: number) => Parcel | undefined {
    const { db } = this;
    const frames = unlessDamaged(() => db.prepare<[number]>("SELECT bytes FROM frames WHERE seq = ?").pluck());
    const bodies = unlessDamaged(() => db.prepare<[number]>("SELECT bytes FROM bodies WHERE slot = ?").pluck());
    const blob = (read: () => unknown): Buffer | null => {
      const bytes = unlessDamaged(read);
      return Buffer.isBuffer(bytes) ? bytes : null;
    };
    // A frame that this release cannot read does not say how many bodies it has.
    const countBodies = (seq: number): number =>
      unlessDamaged(() =>
        db
          .prepare<[number, number], number>(
            `SELECT max(slot) % ${SLOTS_PER_FRAME} + 1 FROM bodies WHERE slot >= ? AND slot < ?`,
          )
          .pluck()
          .get(slotOf(seq, 0), slotOf(seq + 1, 0)),
      ) ?? 0;
    return (seq) => {
      const bytes = blob(() => frames?.get(seq));
      const frame = bytes && decodeFrame(bytes);
      if (!frame) return undefined;
      const length = frame.header?.changes.length ?? countBodies(seq);
      return { frame, bodies: Array.from({ length }, (_, index) => blob(() => bodies?.get(slotOf(seq, index)))) };
    };
  }
}
