import { DAY_MS, MINUTE_MS } from "../limits.js";
import type { Fingerprint } from "../names.js";
import type { Store } from "./store.js";

interface LeaseHolder {
  holder: string;
  host: string;
  pid: number;
  renewedAt: number;
}

export type LocalCause = "chosen" | "personal" | "grant";

export const PERSONAL_WORKSPACES = `SELECT substr(key, 7) FROM settings
  WHERE key > 'local/' AND key < 'local0' AND value = '"personal"'`;

/** A node's place among the voters. The rules are in sync/voting/standing.ts. */
export interface VoterState {
  /** The id of the set in which it counts. */
  set?: string | undefined;
  /** Since when it may lack promises that it made, or should have been handed. */
  unsureSince?: number | undefined;
  /** A set that began after any such loss, and one whose handover it has taken whole. */
  enlisted?: string | undefined;
  next?: string | undefined;
  /** Earlier values of `enlisted`. A new try at a change may end by finishing one of those. */
  enlistedEarlier?: string[] | undefined;
  /** For the choice of a successor: the highest round that it has answered, and what it has approved. */
  promised?: number | undefined;
  approved?: { round: number; successor: { id: string; nodes: Fingerprint[]; isChosen: boolean } } | undefined;
}

/** What a node keeps about itself. workflows/config says which of these users may set, and how they type them. */
export interface Settings {
  /** In milliseconds. */
  retention: number;
  "retention.expired": "keep" | "collect";
  "quorum.writes": number;
  "quorum.peers": string[];
  "sync.background": boolean;
  "sync.ca": string | null;
  /** In milliseconds. */
  "vault.grace": number;
  "preflight.folders": string[];
  "embeddings.provider": "none" | "local" | "openai";
  "embeddings.model": string | null;
  "embeddings.url": string | null;
  "embeddings.keyFile": string | null;
  "embeddings.dir": string | null;
  /** In milliseconds. */
  "embeddings.idle": number;
  "extractor.url": string | null;
  "extractor.model": string | null;
  "extractor.keyFile": string | null;
  "extractor.personal": boolean;
  "backup.dir": string | null;
  /** In milliseconds. */
  "backup.every": number;
  "backup.keep": number;

  /** The founder's fingerprint, which names the fleet. */
  fleet: Fingerprint | null;
  /** Where peers last could reach this node, for invites. */
  served: { address: string; pinned: boolean } | null;
  /** Where the HTTP API was last served, for sign-in links. */
  api: string | null;
  /** The process that last opened the peer port. */
  listener: { host: string; pid: number } | null;
  lease: LeaseHolder | null;
  /** Held by the background process to which a command has left an unfinished sync. */
  backgroundLease: LeaseHolder | null;
  /** Held by the process that is asking the extractor. */
  extractorLease: LeaseHolder | null;
  /** The extractor's last failure, until it next works. */
  extractorFailure: { error: string; inARow: number; retryAt: number } | null;
  /** Since when this node may lack writes that it once confirmed. Until it catches up, no fresh read counts it. */
  unsettledSince: number | null;
  /** Since when this node has run without a database that it lost. Until it catches up, reads say `needsReseed`. */
  refillingSince: number | null;
  /** Whom it has heard from since, and whom an admin told it to stop waiting for. See sync/protocol/refill.ts. */
  refill: {
    heard: Fingerprint[];
    givenUp: Fingerprint[];
    isRosterCurrent: boolean;
    /** It started from a key that was exported before anyone had joined. */
    isBlind?: boolean;
    witnesses?: Fingerprint[];
  };
  voter: VoterState;
  /** When a process last noted the time, when the clock last jumped, and a later time that it once showed. */
  clock: { seenAt: number; jumpedAt: number | null; setBackFrom?: number | undefined } | null;
  collectedAt: number | null;
  /** When the last snapshot was written outside the home. */
  snapshotAt: number | null;
  /** How backups have gone `since` their folder was set. `done.seq` is the last frame that the newest is known to hold. */
  backups: {
    since: number;
    done: { at: number; seq: number } | null;
    failure: { at: number; message: string; hint: string } | null;
    purgesMissed: number;
  };
  /** Pending purges up to these numbers have left the views' rows, and then the database's files. */
  purgesScrubbed: number;
  purgesRewritten: number;
  keyExportedAt: number | null;
  /** The digest of what was last written to node.json. Null in a database that has never been opened. */
  profileDigest: string | null;
  /** Set during a rebuild. Once `indexedTo` is set, the text index holds the records up to that ref. */
  rebuilding: { indexedTo: number | null; activeAt: number; isRefused?: boolean } | null;
  /** After a migration: records up to this ref have yet to pass through the views again. */
  reindexUpTo: number;
  talliesMended: number;
  /** The reader (see `readerId`) that last tried the unread frames, and the last of them that it tried. */
  unreadTried: { release: string; seq: number } | null;
  /** Why a workspace was made local: the user chose it, it is personal, or the grant did not cover it. */
  [workspace: `local/${string}`]: LocalCause | undefined;
}

export const DEFAULTS: Settings = {
  retention: 30 * DAY_MS,
  "retention.expired": "keep",
  "quorum.writes": 1,
  "quorum.peers": [],
  "sync.background": true,
  "sync.ca": null,
  "vault.grace": 60 * MINUTE_MS,
  "preflight.folders": ["tasks", "journal", "knowledge", "email", "messages", "tweets", "state/dispatches"],
  "embeddings.provider": "none",
  "embeddings.model": null,
  "embeddings.url": null,
  "embeddings.keyFile": null,
  "embeddings.dir": null,
  "embeddings.idle": 10 * MINUTE_MS,
  "extractor.url": null,
  "extractor.model": null,
  "extractor.keyFile": null,
  "extractor.personal": false,
  "backup.dir": null,
  "backup.every": DAY_MS,
  "backup.keep": 7,
  fleet: null,
  served: null,
  api: null,
  listener: null,
  lease: null,
  backgroundLease: null,
  extractorLease: null,
  extractorFailure: null,
  unsettledSince: null,
  refillingSince: null,
  refill: { heard: [], givenUp: [], isRosterCurrent: false },
  voter: {},
  clock: null,
  collectedAt: null,
  snapshotAt: null,
  backups: { since: 0, done: null, failure: null, purgesMissed: 0 },
  purgesScrubbed: 0,
  purgesRewritten: 0,
  keyExportedAt: null,
  profileDigest: null,
  rebuilding: null,
  reindexUpTo: 0,
  talliesMended: 0,
  unreadTried: null,
};

/** Read from the database each time, so every process on the node obeys a change at once. */
export function setting<Key extends keyof Settings>(store: Store, key: Key): Settings[Key] {
  const row = store.values<[string]>("SELECT value FROM settings WHERE key = ?").get(key);
  return row ? JSON.parse(row[0]) : DEFAULTS[key];
}

export function saveSetting<Key extends keyof Settings>(store: Store, key: Key, value: Settings[Key]): void {
  store.write(() => store.sql("INSERT OR REPLACE INTO settings VALUES (?, ?)").run(key, JSON.stringify(value)));
}

/** Returns a setting to its default. */
export function clearSetting(store: Store, key: keyof Settings): void {
  store.write(() => store.sql("DELETE FROM settings WHERE key = ?").run(key));
}

/** Every setting that has been saved, also one that only a later release knows. */
export function savedSettings(store: Store): [key: keyof Settings, value: unknown][] {
  const rows = store.values<[keyof Settings, string]>("SELECT key, value FROM settings").all();
  return rows.map(([key, value]) => [key, JSON.parse(value)]);
}

/** What a voter knows of itself once it has lost data. */
export function lostVoter(nowMs: number): VoterState {
  return { unsureSince: nowMs };
}

/** Each mark differs from the last, so that a catch-up which began before it cannot clear it. */
export function markUnsettled(store: Store, nowMs: number): void {
  store.write(() => {
    store.sql("UPDATE links SET settled_for = NULL").run();
    saveSetting(store, "unsettledSince", Math.max(nowMs, (setting(store, "unsettledSince") ?? 0) + 1));
  });
}
