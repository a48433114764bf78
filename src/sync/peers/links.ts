import { type Clock, jittered, type Random, sleepInBackground } from "../../clock.js";
import type { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { rewindCursors } from "../../log/sqlite-log.js";
import type { Fingerprint, LogId, Position, Workspace } from "../../names.js";
import type { Capability, Software } from "../../release.js";
import { recordEvent } from "../../store/events.js";
import { saveSetting, setting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import { type Fault, faultOf, type Mark, type PeerState } from "../protocol/messages.js";
import type { Target } from "../transports/transport.js";

/** What a peer said of itself in its last answer. */
export interface Remote extends PeerState {
  /** How far its clock was ahead of ours, in whole seconds. */
  clockLeadSec: number;
  roundTripMs?: number | undefined;
}

export interface Link extends Target {
  /** When the last complete catch-up began. */
  lastSyncAt: number | null;
  failures: number;
  retryAt: number;
  error: Fault | null;
  reseeding: boolean;
  settledFor: number | null;
  remote: Remote | null;
}

/** A node that has called this one. */
export interface Visitor {
  peer: Fingerprint;
  lastSeenAt: number;
  /** Undefined if its last call was to release 1. */
  software: Software | undefined;
}

export interface Progress {
  workspace: Workspace;
  logId: LogId;
  position: Position;
  caughtUpAt: number | null;
  error: Fault | null;
}

/** What an exchange learned about one workspace. */
export interface WorkspaceNews {
  read: Mark;
  caughtUpAt: number | null;
  error: Fault | null;
}

const LINKS = `SELECT address, fingerprint, transport, last_sync_at, failures, retry_at, error, reseeding, settled_for, remote
  FROM links`;
const ALL_LINKS = `${LINKS} ORDER BY address`;
const LINK_AT = `${LINKS} WHERE address = ?`;
const PROGRESS = "SELECT workspace, log_id, position, caught_up_at, error FROM progress WHERE peer = ?";
const PROGRESS_IN = `${PROGRESS} AND workspace = ?`;

type Json = string | null;
type Time = number | null;
type LinkValues = [string, Link["fingerprint"], Link["transport"], Time, number, number, Json, number, Time, Json];
type ProgressValues = [Workspace, LogId, Position, Time, Json];

function parsed<T>(json: Json): T | null {
  return json === null ? null : JSON.parse(json);
}

function linkOf(values: LinkValues): Link {
  const [address, fingerprint, transport, lastSyncAt, failures, retryAt, error, reseeding, settledFor, remote] = values;
  return {
    address,
    fingerprint,
    transport,
    lastSyncAt,
    failures,
    retryAt,
    error: parsed(error),
    reseeding: reseeding === 1,
    settledFor,
    remote: parsed(remote),
  };
}

function progressOf([workspace, logId, position, caughtUpAt, error]: ProgressValues): Progress {
  return { workspace, logId, position, caughtUpAt, error: parsed(error) };
}

export function backoffMs(failures: number, maxMs: number): number {
  return Math.min(LIMITS.backoffFirstMs * 2 ** (failures - 1), maxMs);
}

/** What a profile keeps of a link. */
type SavedLink = { address: string; fingerprint: string | null; transport: string | null };

export function savedLinks(store: Store): SavedLink[] {
  return store.sql<SavedLink>("SELECT address, fingerprint, transport FROM links").all();
}

/** Inside a write transaction. A link that is there already stays as it is. */
export function restoreLink(store: Store, link: SavedLink): void {
  store
    .sql("INSERT OR IGNORE INTO links (address, fingerprint, transport) VALUES (@address, @fingerprint, @transport)")
    .run(link);
}

/** How far the peer has read each history of this node's logs. */
export function positionsReadBy(store: Store, peer: Fingerprint): Record<LogId, number> {
  return store.json("SELECT json_group_object(log_id, position) FROM progress WHERE peer = ?", peer);
}

/** The links of a home, and how far each peer has read. Every process on the node sees the same. */
export class Links {
  private readonly unsaved = new Map<Fingerprint, readonly Mark[]>();
  private saving: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  all(): Link[] {
    return this.store.values<LinkValues>(ALL_LINKS).all().map(linkOf);
  }

  at(address: string): Link | undefined {
    const values = this.store.values<LinkValues>(LINK_AT).get(address);
    return values && linkOf(values);
  }

  fingerprints(): Fingerprint[] {
    // Every write asks, and DISTINCT would build a temporary table each time.
    const query = "SELECT json_group_array(fingerprint) FROM links WHERE fingerprint IS NOT NULL";
    return [...new Set(this.store.json<Fingerprint[]>(query))];
  }

  /** The peers whose last exchange went well, and that have a capability. */
  answeringWith(capability: Capability): Fingerprint[] {
    const query = `SELECT json_group_array(fingerprint) FROM links
      WHERE error IS NULL AND instr(remote -> 'capabilities', json_quote(?))`;
    return [...new Set(this.store.json<Fingerprint[]>(query, capability))];
  }

  /** A wait longer than any back-off means that the clock was set back. */
  isBackingOff({ retryAt }: Link): boolean {
    const waitMs = retryAt - this.clock.now();
    return waitMs > 0 && waitMs <= LIMITS.backoffMaxMs;
  }

  pin({ address, fingerprint, transport }: Target): void {
    this.store.write(() => {
      this.store.sql("DELETE FROM links WHERE address = ? AND fingerprint IS NOT ?").run(address, fingerprint);
      this.store
        .sql(
          `INSERT INTO links (address, fingerprint, transport) VALUES (?, ?, ?)
           ON CONFLICT DO UPDATE SET transport = excluded.transport, failures = 0, retry_at = 0, error = NULL`,
        )
        .run(address, fingerprint, transport);
    });
  }

  /** A new address for the same key. Cursors belong to the key, so they carry over. */
  move(from: string, to: Target): void {
    this.store.write(() => {
      this.store.sql("UPDATE OR REPLACE links SET address = ? WHERE address = ?").run(to.address, from);
      this.pin(to);
      const peers = setting(this.store, "quorum.peers").map((peer) => (peer === from ? to.address : peer));
      saveSetting(this.store, "quorum.peers", [...new Set(peers)]);
    });
  }

  remove(address: string): void {
    this.store.write(() => this.store.sql("DELETE FROM links WHERE address = ?").run(address));
  }

  /** Stops dialling the nodes that are gone, by default all, except as quorum peers. Says whether there were any. */
  removeAll(isGone: (peer: Fingerprint) => boolean = () => true): boolean {
    const kept = setting(this.store, "quorum.peers");
    const gone = this.all().filter(({ address, fingerprint: peer }) => peer && isGone(peer) && !kept.includes(address));
    for (const { address } of gone) this.remove(address);
    return gone.length > 0;
  }

  /** Each quorum peer is a link. Its key is pinned when it first answers. */
  setQuorumPeers(addresses: readonly string[]): void {
    this.store.write(() => {
      saveSetting(this.store, "quorum.peers", [...addresses]);
      this.store.sql("DELETE FROM links WHERE fingerprint IS NULL").run();
      for (const address of addresses) this.store.sql("INSERT OR IGNORE INTO links (address) VALUES (?)").run(address);
    });
  }

  failed(address: string, error: FleetmemError): Promise<void> {
    return this.store.writeNote(() => {
      const failures = (this.at(address)?.failures ?? 0) + 1;
      const retryAt = this.clock.now() + jittered(this.random, backoffMs(failures, LIMITS.backoffMaxMs));
      this.store
        .sql("UPDATE links SET failures = ?, retry_at = ?, error = ? WHERE address = ?")
        .run(failures, retryAt, JSON.stringify(faultOf(error)), address);
    });
  }

  answered(address: string, peer: Fingerprint, remote: Remote, news: readonly WorkspaceNews[]): void {
    this.store.write(() => {
      this.store
        .sql("UPDATE links SET failures = 0, retry_at = 0, error = NULL, remote = ? WHERE address = ?")
        .run(JSON.stringify(remote), address);
      for (const { read, caughtUpAt, error } of news) {
        this.saveRead(peer, read);
        this.store
          .sql(
            "UPDATE progress SET caught_up_at = coalesce(?, caught_up_at), error = ? WHERE peer = ? AND workspace = ?",
          )
          .run(caughtUpAt, error && JSON.stringify(error), peer, read.workspace);
      }
    });
  }

  /** Every workspace of the link is caught up, as of `startedAt`. That is null if the peer does not vouch for them. */
  caughtUp(address: string, startedAt: number | null, unsettledSince: number | null): void {
    this.store.write(() => {
      this.store
        .sql(
          "UPDATE links SET last_sync_at = coalesce(?, last_sync_at), settled_for = ?, reseeding = reseeding AND ? IS NULL WHERE address = ?",
        )
        .run(startedAt, unsettledSince, startedAt, address);
    });
  }

  /** Reads the peer's logs again from position 0. Unsent writes stay, since merging is a union. */
  startReseed(address: string, peer: Fingerprint, reason: "absence" | "asked"): void {
    this.store.write(() => {
      rewindCursors(this.store, peer);
      this.store.sql("UPDATE links SET reseeding = 1 WHERE address = ?").run(address);
      recordEvent(this.store, { type: "reseeded", at: this.clock.now(), detail: { peer, reason } });
    });
  }

  progress(peer: Fingerprint): Progress[] {
    return this.store.values<ProgressValues>(PROGRESS).all(peer).map(progressOf);
  }

  progressIn(peer: Fingerprint | null, workspace: Workspace): Progress | undefined {
    const values = this.store.values<ProgressValues>(PROGRESS_IN).get(peer, workspace);
    return values && progressOf(values);
  }

  /** How many frames of a log the peer has not confirmed, leaving out those that it delivered itself. */
  unconfirmed(peer: Fingerprint | null, head: Mark & { log: number }): number {
    const progress = this.progressIn(peer, head.workspace);
    const position = progress?.logId === head.logId ? progress.position : 0;
    if (position >= head.position) return 0;
    const query = "SELECT count(*) AS count FROM frames WHERE log = ? AND position > ? AND source IS NOT unhex(?)";
    return this.store.sql<{ count: number }>(query).get(head.log, position, peer ?? "")?.count ?? 0;
  }

  /** A long poll, which states no software, comes with every delivery. So those are saved together, a little later. */
  visited(peer: Fingerprint, read: readonly Mark[], software?: Software): Promise<void> {
    if (!software) {
      this.unsaved.set(peer, read);
      this.saving ??= this.saveVisitsSoon();
      return this.saving;
    }
    const earlier = this.unsaved.get(peer) ?? [];
    this.unsaved.delete(peer);
    return this.store.writeNote(() => {
      this.saveVisit(peer, [...earlier, ...read]);
      this.store
        .sql(
          `INSERT INTO visitor_software VALUES (?, ?)
           ON CONFLICT DO UPDATE SET software = excluded.software WHERE software <> excluded.software`,
        )
        .run(peer, JSON.stringify(software));
    });
  }

  visitors(): Visitor[] {
    const query =
      "SELECT peer, last_seen_at, software FROM visitors LEFT JOIN visitor_software USING (peer) ORDER BY peer";
    return this.store
      .values<[Fingerprint, number, Json]>(query)
      .all()
      .map(([peer, lastSeenAt, software]) => ({ peer, lastSeenAt, software: parsed<Software>(software) ?? undefined }));
  }

  private async saveVisitsSoon(): Promise<void> {
    await sleepInBackground(this.clock, LIMITS.waitNotesMs);
    this.saving = undefined;
    if (!this.store.db.open) return;
    await this.store.writeNote(() => {
      for (const [peer, read] of this.unsaved) this.saveVisit(peer, read);
      this.unsaved.clear();
    });
  }

  private saveVisit(peer: Fingerprint, read: readonly Mark[]): void {
    this.store.sql("INSERT OR REPLACE INTO visitors VALUES (?, ?)").run(peer, this.clock.now());
    for (const mark of read) this.saveRead(peer, mark);
  }

  private saveRead(peer: Fingerprint, { workspace, logId, position }: Mark): void {
    this.store
      .sql(
        `INSERT INTO progress (peer, workspace, log_id, position) VALUES (?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET log_id = excluded.log_id, position = excluded.position`,
      )
      .run(peer, workspace, logId, position);
  }
}
