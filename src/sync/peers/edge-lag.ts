import { LIMITS } from "../../limits.js";
import type { LogRow } from "../../log/sqlite-frames.js";
import type { Fingerprint, LogId, Workspace } from "../../names.js";
import type { Roster } from "../../roster/roster.js";
import type { Store } from "../../store/store.js";
import { positionsReadBy, type Visitor } from "./links.js";

/** The nodes that have called and still count: admitted, and not ephemeral ones that have fallen silent. */
export function presentVisitors(visitors: readonly Visitor[], roster: Roster, nowMs: number): Visitor[] {
  return visitors.filter(
    ({ peer, lastSeenAt }) =>
      roster.isAdmitted(peer) && !(roster.isEphemeral(peer) && nowMs - lastSeenAt > LIMITS.ephemeralSilenceMs),
  );
}

/** How many frames of one log a peer delivered itself, after the position that it has read and up to `upTo`. */
interface Delivered {
  read: number;
  upTo: number;
  count: number;
}

/** Counted frames never change, so a peer that stays away is not counted again. */
const counted = new WeakMap<Store, Map<LogId, Map<Fingerprint, Delivered>>>();

const DELIVERED = `
  WITH peers (source, after) AS MATERIALIZED (SELECT unhex(key), value FROM json_each(?))
  SELECT lower(hex(f.source)), count(*) FROM frames f CROSS JOIN peers p ON p.source = f.source AND f.position > p.after
  WHERE f.log = ? AND f.position > ? AND f.source IS NOT NULL GROUP BY f.source`;

/** Brings the counts of all peers up to the log's head, in one pass. */
function countUp(store: Store, head: LogRow, peers: ReadonlyMap<Fingerprint, Delivered>): void {
  const open = [...peers].filter(([, { upTo }]) => upTo < head.position);
  if (open.length === 0) return;
  const after = JSON.stringify(Object.fromEntries(open.map(([peer, { upTo }]) => [peer, upTo])));
  const start = open.reduce<number>((least, [, { upTo }]) => Math.min(least, upTo), head.position);
  const found = new Map(store.values<[Fingerprint, number]>(DELIVERED).all(after, head.log, start));
  for (const [peer, delivered] of open) {
    delivered.count += found.get(peer) ?? 0;
    delivered.upTo = head.position;
  }
}

/** For each peer, the frames in its workspaces that it has not read and did not deliver. Call it inside a read. */
export function framesBehind(
  store: Store,
  roster: Roster,
  peers: readonly Fingerprint[],
  logs: readonly LogRow[],
): Map<Fingerprint, number> {
  const known = counted.get(store) ?? new Map<LogId, Map<Fingerprint, Delivered>>();
  counted.set(store, known);
  // Each peer is listed under the workspaces of its grant, so that 1,000 narrow edges are not tried on every log.
  const readers = new Map<Workspace, [Fingerprint, Record<LogId, number>][]>(
    logs.map(({ workspace }) => [workspace, []]),
  );
  for (const peer of peers) {
    const positions = positionsReadBy(store, peer);
    const granted = roster.workspacesOf(peer);
    for (const workspace of granted ? [roster.log, ...granted] : readers.keys())
      readers.get(workspace)?.push([peer, positions]);
  }
  const behind = new Map(peers.map((peer) => [peer, 0]));
  for (const head of logs) {
    const before = known.get(head.logId);
    const lagging = new Map<Fingerprint, Delivered>();
    for (const [peer, positions] of readers.get(head.workspace) ?? []) {
      const read = positions[head.logId] ?? 0;
      if (read >= head.position || !roster.mayRead(peer, head.workspace)) continue;
      const last = before?.get(peer);
      lagging.set(peer, last?.read === read && last.upTo <= head.position ? last : { read, upTo: read, count: 0 });
    }
    countUp(store, head, lagging);
    known.set(head.logId, lagging);
    for (const [peer, { read, count }] of lagging) {
      behind.set(peer, (behind.get(peer) ?? 0) + head.position - read - count);
    }
  }
  return behind;
}
