import { LIMITS } from "../../limits.js";
import { epochMsOf, nextTime } from "../../log/hybrid-time.js";
import type { Records } from "../../records/records.js";
import type { Store } from "../../store/store.js";
import { MEMORY } from "./kinds.js";
import type { MemoryRecord } from "./memory.js";

/** Lists order memories by these two, in every release. A repeat cannot change `born`, so it moves by `at` alone. */
interface Place {
  at: number;
  born: number;
}

const IN_SESSION = `log = ? AND live = 1 AND session = ? AND +kind = ${MEMORY} AND at BETWEEN ? AND ?`;
const LATEST_AT = `SELECT max(at) FROM records INDEXED BY records_by_time WHERE ${IN_SESSION}`;

function isBefore(a: Place, b: Place): boolean {
  return a.at < b.at || (a.at === b.at && a.born < b.born);
}

/** Gives their times to the memories of one call that name none, so that the last thing said is the newest. */
export class SessionOrder {
  /** A later time than this was given on purpose, and says nothing of the order in which things were said. */
  private readonly horizon: number = Infinity;
  private newest: Place | undefined;
  private stamp: number;

  constructor(
    private readonly parts: { store: Store; records: Records },
    private readonly log: number | undefined,
    private readonly session: string,
    private readonly nowMs: number,
    /** What the call repeats. They do not count against each other, or a retry of several would write. */
    repeats: readonly MemoryRecord[],
  ) {
    const { store } = parts;
    // A repeat in this very millisecond may have stepped just past the clock.
    const ahead = store.values<[number | null]>(LATEST_AT).get(log, session, nowMs + 1, nowMs + LIMITS.stampLeadMs);
    this.stamp = ahead?.[0] ?? nowMs;
    if (repeats.length === 0) return;
    const [logTime = 0] = store.values<[number]>("SELECT time FROM logs WHERE id = ?").get(log) ?? [];
    this.horizon = epochMsOf(nextTime(logTime, nowMs)) + LIMITS.stampLeadMs;
    this.newest = this.newestBeside(repeats);
  }

  timeOfNew(): number {
    this.pass({ at: this.stamp, born: Infinity });
    return this.stamp;
  }

  /** `at`, unless the session has said something else since. A time that the caller chose stays. */
  timeOfRepeat(record: MemoryRecord, at: number): number {
    const { newest } = this;
    const place = { at, born: record.born };
    // A time past the horizon that came from the clock was taken while the clock was wrong.
    if (newest && (isBefore(place, newest) || at > this.horizon) && this.isFromClock(record, at)) {
      place.at = Math.max(this.nowMs, newest.at + 1);
      this.stamp = Math.max(this.stamp, place.at);
    }
    if (place.at <= this.horizon) this.pass(place);
    return place.at;
  }

  private pass(place: Place): void {
    if (!this.newest || isBefore(this.newest, place)) this.newest = place;
  }

  /** A body does not say where its time came from, but the clock's lies beside the time of one of its versions. */
  private isFromClock(record: MemoryRecord, at: number): boolean {
    const isBeside = ({ time }: { time: number }): boolean =>
      Math.abs(epochMsOf(time) - at) <= LIMITS.clockLeadMs + LIMITS.stampLeadMs;
    return record.heads.some(isBeside) || this.parts.records.history(record).some(isBeside);
  }

  /** A short session is read whole. In a long one, the walk back from now soon meets one of its memories. */
  private newestBeside(repeats: readonly MemoryRecord[]): Place | undefined {
    const { log, session, horizon } = this;
    const { store } = this.parts;
    const isLong = store
      .sql("SELECT 1 FROM records WHERE log = ? AND session = ? AND live = 1 LIMIT 1 OFFSET ?")
      .get(log, session, LIMITS.listResults);
    const times = repeats.map(({ shown }) => shown?.content?.at ?? horizon);
    const oldest = Math.min(...times.map((at) => (at > horizon ? 0 : at)));
    return store
      .sql<Place>(
        `SELECT at, born FROM records INDEXED BY ${isLong ? "records_by_time" : "records_by_session"}
         WHERE ${IN_SESSION} AND ref NOT IN (SELECT value FROM json_each(?)) ORDER BY at DESC, born DESC LIMIT 1`,
      )
      .get(log, session, oldest, horizon, JSON.stringify(repeats.map(({ ref }) => ref)));
  }
}
