import type { Clock } from "../../../clock.js";
import { FleetmemError, messageOf, systemCodeOf } from "../../../errors.js";
import type { Parcel } from "../../../log/frame.js";
import { EMPTY_CHAIN, nextChain } from "../../../log/ids.js";
import type { LogHead } from "../../../log/port.js";
import type { LogRow, StoredFrame } from "../../../log/sqlite-frames.js";
import { type Chain, type Fingerprint, type FrameId, shortId } from "../../../names.js";
import type { CheckedLog } from "../../../roster/frame-check.js";
import { Roster } from "../../../roster/roster.js";
import { schemaDamageIn, stateDamageIn } from "../../../store/damage.js";
import { runOffThread } from "../../../store/off-thread.js";
import { setting } from "../../../store/settings.js";
import type { Store } from "../../../store/store.js";
import { faultOfFrame } from "./frame-fault.js";
import { Problems } from "./problems.js";
import { type ReadSnapshot, withReadSnapshot } from "./read-snapshot.js";

export interface LoggedEntry {
  position: number;
  id: FrameId;
  chain: Chain;
  signer: Fingerprint;
}

const NEXT_ENTRY = `SELECT position, lower(hex(id)) AS id, lower(hex(chain)) AS chain, lower(hex(signer)) AS signer
  FROM frames WHERE log = ? AND position > ? ORDER BY position LIMIT 1`;

export function isCorruption(error: unknown): error is FleetmemError {
  return error instanceof FleetmemError && error.details.reason === "corrupt";
}

/** For the failure of a check. Its statements are valid on any sound database, so SQLite's refusal of one is damage. */
export function damageOrThrow(error: unknown): string {
  if (isCorruption(error)) return error.message;
  if (systemCodeOf(error) === "SQLITE_ERROR") return `The database is corrupt: ${messageOf(error)}.`;
  throw error;
}

/** SQLite's own check of its pages and indexes, and then what that cannot see. */
export async function checkStorage(store: Store, problems: Problems): Promise<void> {
  if (store.db.memory) return;
  try {
    for (const found of await runOffThread(store.file, "", "PRAGMA integrity_check(10)")) {
      if (found !== "ok")
        problems.add("storage", null, `The database is corrupt: ${String(found).replace(/\s+/g, " ").slice(0, 300)}.`);
    }
    const damage = schemaDamageIn(store.db) ?? stateDamageIn(store.db);
    if (damage) problems.add("storage", null, damage);
  } catch (error) {
    problems.add("storage", null, damageOrThrow(error));
  }
}

function storedAt({ frames }: ReadSnapshot, log: number, position: number): StoredFrame | undefined {
  try {
    return frames.after(log, position - 1, 1)[0];
  } catch (error) {
    if (isCorruption(error)) return undefined;
    throw error;
  }
}

/** Checks one log, from whichever store. Give it the entries in order, then end it. */
export class LogCheck {
  private last = { position: 0, chain: EMPTY_CHAIN };

  constructor(
    private readonly head: LogHead & CheckedLog,
    private readonly roster: Roster,
    private readonly problems: Problems,
  ) {}

  /** `stored` is undefined where the frame cannot be decoded. */
  next(entry: LoggedEntry, stored: Parcel | undefined): void {
    const { last } = this;
    const name = `Frame ${shortId(entry.id)}, at position ${entry.position},`;
    if (entry.position !== last.position + 1)
      this.report(`Positions ${last.position + 1} to ${entry.position - 1} were removed.`);
    else if (entry.chain !== nextChain(last.chain, entry.id)) this.report(`${name} breaks the chain.`);
    const isIntact = stored?.frame.id === entry.id && stored.frame.signer === entry.signer;
    const fault = isIntact ? faultOfFrame(stored, this.head, this.roster) : "was altered";
    if (fault) this.report(`${name} ${fault}.`);
    this.last = entry;
  }

  end(): void {
    const { last, head } = this;
    if (last.position !== head.position)
      this.report(`The log ends at position ${last.position}, not ${head.position}.`);
    else if (last.chain !== head.chain) this.report("The log's head is not on its chain.");
  }

  private report(message: string): void {
    this.problems.add("log", this.head.workspace, message);
  }
}

async function checkLog(snapshot: ReadSnapshot, head: LogRow, roster: Roster, problems: Problems): Promise<number> {
  const check = new LogCheck({ ...head, local: head.local === 1 }, roster, problems);
  const next = snapshot.store.sql<LoggedEntry>(NEXT_ENTRY);
  let count = 0;
  for (let entry = next.get(head.log, 0); entry; entry = next.get(head.log, entry.position)) {
    check.next(entry, storedAt(snapshot, head.log, entry.position));
    count++;
    await snapshot.pace();
  }
  check.end();
  return count;
}

/** The roster of the node's fleet, before any of its entries is read. */
export function emptyRoster({ store }: ReadSnapshot, self: Fingerprint): Roster {
  return new Roster(setting(store, "fleet") ?? self);
}

/** The roster's log first, since it says who may write the others. */
export function logsInOrder({ frames }: ReadSnapshot, roster: Roster): LogRow[] {
  return frames.logs().sort((a, b) => Number(b.workspace === roster.log) - Number(a.workspace === roster.log));
}

/** Checks every frame's id, signature, grant, bodies and place in its chain. Returns how many there are. */
export async function checkLogs(snapshot: ReadSnapshot, self: Fingerprint, problems: Problems): Promise<number> {
  const roster = emptyRoster(snapshot, self);
  let count = 0;
  for (const head of logsInOrder(snapshot, roster)) count += await checkLog(snapshot, head, roster, problems);
  const strays = snapshot.store
    .sql("SELECT 1 FROM frames WHERE seq = (SELECT max(seq) FROM frames) AND seq > ?")
    .get(count);
  if (strays && problems.count === 0)
    problems.add("log", null, "Frames were removed together with their log, or its head.");
  return count;
}

/** Whatever is derived from an altered log would pass it off as true. Returns how many frames there are. */
export async function requireSoundLog(
  parts: { store: Store; clock: Clock; key: { fingerprint: Fingerprint } },
  consequence: string,
  signal?: AbortSignal,
): Promise<number> {
  const problems = new Problems();
  await checkStorage(parts.store, problems);
  const check = (snapshot: ReadSnapshot): Promise<number> => checkLogs(snapshot, parts.key.fingerprint, problems);
  const frames = problems.count === 0 ? await withReadSnapshot(parts, check, signal) : 0;
  const { problems: found, hint } = problems.verdict();
  if (hint === null) return frames;
  throw new FleetmemError("verify_failed", `The log is damaged, so ${consequence}. ${found[0]?.message}`, hint);
}
