// The standing rule of a vault: nothing is lacking, nothing erased is held, and nothing is held for no reason.
//
// Segments rank by generation and then by id, which every node reads alike. A file is deleted only for segments that rank
// above it. So however nodes differ in what they see, no two can each delete what the other was counting on.
import pLimit from "p-limit";
import { LIMITS } from "../../limits.js";
import { pacer, writeInSlices } from "../../store/pace.js";
import { setting } from "../../store/settings.js";
import type { KnownFile, KnownSegment } from "./inventory.js";
import { SEGMENT_SUFFIX } from "./key.js";
import { writeFrames } from "./push.js";
import type { VaultSession } from "./session.js";
import { changeState, stateOf, uncheck } from "./state.js";

/** What happened at this time or before has outlasted the grace period. */
function graceCutoff({ parts }: VaultSession): number {
  return parts.clock.now() - setting(parts.store, "vault.grace");
}

/** After a purge, a collection or a body that came late, compares every segment with the log. Returns the purges. */
export async function review(session: VaultSession): Promise<number> {
  const { parts, vault, inventory } = session;
  const { store, clock } = parts;
  if (inventory.latestTime() > clock.now()) await session.write((nowMs) => inventory.rewind(nowMs));
  const purges = inventory.purges();
  const mark = [purges, setting(store, "collectedAt"), inventory.missingBodies()].join();
  if (mark === stateOf(store, vault)?.reviewed) return purges;
  const left = inventory.segments();
  const step = (): boolean => {
    const segment = left.pop();
    if (segment) inventory.review(segment.ref);
    return left.length > 0;
  };
  await writeInSlices(parts, step, session.signal);
  await session.write(() => {
    uncheck(store, vault);
    changeState(store, vault, (state) => Object.assign(state, { reviewed: mark }));
  });
  return purges;
}

/** Notes which segments are replaced, and returns those that may be deleted now. */
async function judge(session: VaultSession): Promise<KnownSegment[]> {
  const { parts, inventory } = session;
  const [nowMs, seenBy] = [parts.clock.now(), graceCutoff(session)];
  const pace = pacer(parts.clock, session.signal);
  const spent: KnownSegment[] = [];
  const changed = new Map<KnownSegment, number | null>();
  for (const segment of inventory.segments()) {
    const { goneAt, replacedAt, isBroken } = segment;
    if (goneAt !== null) {
      // Where no file is left to delete, there is nothing to wait for.
      const cover = isBroken ? { isLater: true, seenBy } : { isLater: false };
      if (inventory.isCovered(segment, cover, nowMs)) spent.push(segment);
    } else if (replacedAt === null || replacedAt <= seenBy) {
      if (!inventory.isCovered(segment, { isLater: true }, nowMs)) {
        if (replacedAt !== null) changed.set(segment, null);
      } else if (inventory.isCovered(segment, { isLater: true, seenBy }, nowMs)) spent.push(segment);
      else changed.set(segment, nowMs);
    }
    await pace();
  }
  // Even if it cannot be deleted, it must not be merged again.
  for (const segment of spent) if (segment.replacedAt === null && segment.goneAt === null) changed.set(segment, seenBy);
  if (changed.size > 0)
    await session.write(() => [...changed].map(([segment, atMs]) => inventory.setReplaced(segment, atMs)));
  return spent;
}

/** Second copies of a segment, and what is left of writes and copies that broke off. A file of unknown content stays. */
function strays(session: VaultSession, files: readonly KnownFile[]): KnownFile[] {
  const { parts, inventory } = session;
  const cutoff = graceCutoff(session);
  // Each node keeps the same one of several copies.
  const rankOf = ({ name, segment }: KnownFile): string => (name === segment + SEGMENT_SUFFIX ? "" : name);
  const kept = new Map<string, KnownFile>();
  for (const file of files) {
    const other = kept.get(file.segment);
    if (!file.problem && (!other || rankOf(file) < rankOf(other))) kept.set(file.segment, file);
  }
  const isWhole = inventory.gone().length === 0;
  return files.filter((file) => {
    const sound = kept.get(file.segment);
    if (file.problem === "draft") return file.since <= Math.min(cutoff, parts.clock.now() - LIMITS.vaultDraftMs);
    if (sound) return sound !== file && Math.max(sound.since, file.since) <= cutoff;
    return isWhole && file.since <= cutoff && inventory.wasDeleted(file.segment);
  });
}

export async function deleteSpent(session: VaultSession): Promise<void> {
  const { inventory } = session;
  const files = inventory.files();
  const spent = await judge(session);
  const ids = new Set(spent.map(({ id }) => id));
  const doomed = new Set([...files.filter(({ segment }) => ids.has(segment)), ...strays(session, files)]);
  if (spent.length + doomed.size === 0) return;
  await pLimit(LIMITS.vaultTransfers).map(doomed, ({ name }) => session.files.remove(name));
  await session.write((nowMs) => {
    for (const file of doomed) inventory.dropFile(file, nowMs);
    for (const segment of spent) inventory.dropSegment(segment);
  });
}

/** Writes again what has been gone for the grace period. Until then, a replacement may be on its way. */
export async function refill(session: VaultSession, isAtOnce: boolean): Promise<void> {
  const { parts, inventory } = session;
  const cutoff = isAtOnce ? Infinity : graceCutoff(session);
  const nowMs = parts.clock.now();
  const isLost = (segment: KnownSegment): boolean =>
    (segment.goneAt ?? Infinity) <= cutoff && !inventory.isCovered(segment, { isLater: segment.isBroken === 1 }, nowMs);
  const lost = inventory.gone().filter(isLost);
  if (lost.length === 0) return;
  const seqs = inventory.framesLostWith(lost, nowMs).sort((a, b) => a - b);
  await writeFrames(session, seqs);
  session.pushed += seqs.length;
}

/** The segments that should become one next: the stale ones, one that another contains, or many of a size. */
function nextMerge({ parts, inventory }: VaultSession): KnownSegment[] | undefined {
  const standing = inventory.segments().filter(({ goneAt, replacedAt }) => goneAt === null && replacedAt === null);
  const stale = standing.filter((segment) => segment.stale);
  if (stale.length > 0) return stale;
  // Merging only segments of about one size rewrites each frame a few times, however many there come to be.
  const tiers = new Map<number, KnownSegment[]>();
  for (const segment of standing.filter(({ bytes }) => bytes < LIMITS.segmentBytes / 2)) {
    const tier = Math.floor(Math.log(segment.bytes) / Math.log(LIMITS.segmentsMerged));
    if (!tiers.has(tier)) tiers.set(tier, []);
    tiers.get(tier)?.push(segment);
  }
  const full = [...tiers.values()].find(({ length }) => length >= LIMITS.segmentsMerged);
  if (full) return full;
  for (const segment of standing) {
    const container = inventory.containerOf(segment, parts.clock.now());
    if (container !== undefined) return standing.filter(({ ref }) => ref === container || ref === segment.ref);
  }
  return undefined;
}

export async function merge(session: VaultSession): Promise<void> {
  const { inventory } = session;
  for (let left = LIMITS.vaultMergesASync; left > 0; left--) {
    await judge(session);
    const merged = nextMerge(session);
    if (!merged) return;
    await writeFrames(session, inventory.framesIn(merged), merged);
  }
}
