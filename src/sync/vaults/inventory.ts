// Which files a vault has, and what each segment holds. The only writes to those tables.
// An item is a body, by its slot, or a frame, by the one slot of it that no change has.
import { SALT_BYTES } from "../../log/body.js";
import { ACTION } from "../../log/header.js";
import { SLOTS_PER_FRAME } from "../../log/sqlite-frames.js";
import type { Store } from "../../store/store.js";

export const FRAME_INDEX = SLOTS_PER_FRAME - 1;

/** Why a file is of no use, or not yet. */
export type Problem = "damaged" | "newer" | "too_large" | "malformed" | "refused" | "placeholder" | "unread" | "draft";

export interface KnownFile {
  name: string;
  /** The id in its name. */
  segment: string;
  version: string;
  problem: Problem | null;
  /** Since when it has been as it is, and when it was last read. */
  since: number;
  triedAt: number;
}

export interface KnownSegment {
  ref: number;
  id: string;
  generation: number;
  bytes: number;
  /** Since when no sound file of it has been seen. */
  goneAt: number | null;
  /** Since when later segments have held all that it must. */
  replacedAt: number | null;
  /** 1 if it is gone, but for a broken file. Deleting that is like deleting any other, since elsewhere it may be whole. */
  isBroken: number;
  /** 1 if it holds a body that this node has erased. */
  stale: number;
}

/** Which other segments count: only visible ones, and of those only… */
export interface Cover {
  /** …the ones that rank above it. */
  isLater: boolean;
  /** …the ones that have been visible since this time. */
  seenBy?: number;
}

const isFrame = (item: string): string => `${item} % ${SLOTS_PER_FRAME} = ${FRAME_INDEX}`;
const JSON_OF_BODY = `CAST(substr(b.bytes, ${SALT_BYTES + 1}) AS TEXT)`;
/** Of `bodies b`, as are the next two. */
const EXPIRY = `iif(json_valid(${JSON_OF_BODY}), ${JSON_OF_BODY} ->> 'expiresAt', NULL)`;
const IS_RETIRED = "EXISTS (SELECT 1 FROM retired_bodies r WHERE r.slot = b.slot)";
/** Another node may rightly have collected a retired or an expired one, so neither is ever put back. */
const IS_LIVE = `(NOT ${IS_RETIRED} AND coalesce(${EXPIRY} > @nowMs, 1))`;
/** Of `vault_items i`: some segment must hold it. */
const IS_OWED = `(${isFrame("i.item")} OR EXISTS (SELECT 1 FROM bodies b WHERE b.slot = i.item AND ${IS_LIVE}))`;
const IS_STALE = `EXISTS (SELECT 1 FROM vault_items i WHERE i.segment = vault_segments.ref AND NOT ${isFrame("i.item")}
  AND NOT EXISTS (SELECT 1 FROM bodies WHERE slot = i.item) AND NOT EXISTS (SELECT 1 FROM missing_bodies WHERE slot = i.item))`;
const HOLDERS = "vault_items j INDEXED BY vault_items_by_item CROSS JOIN vault_segments s ON s.ref = j.segment";
const COVERS = `s.ref <> @ref AND s.gone_at IS NULL AND s.seen_at <= @seenBy
  AND (NOT @isLater OR (s.generation, s.id) > (@generation, @id))`;
const UNCOVERED = `FROM vault_items i WHERE i.segment = @ref
  AND NOT EXISTS (SELECT 1 FROM ${HOLDERS} WHERE j.item = i.item AND ${COVERS}) AND ${IS_OWED}`;
const isAnywhere = (item: string): string => `EXISTS (SELECT 1 FROM vault_items WHERE item = ${item})`;
const SEGMENTS = `SELECT ref, id, generation, bytes, gone_at AS goneAt, replaced_at AS replacedAt, stale,
    gone_at IS NOT NULL AND EXISTS (SELECT 1 FROM vault_files f WHERE f.vault = s.vault AND segment = s.id) AS isBroken
  FROM vault_segments s  WHERE vault = ?`;
const PURGES = `versions p INDEXED BY versions_purging CROSS JOIN records r ON r.ref = p.ref
  CROSS JOIN vault_logs l ON l.log = r.log AND l.vault = @vault AND p.action = ${ACTION.purge}`;

/** Inside a write transaction. The ids of deleted segments go too. */
export function forgetInventory(store: Store, vault: number): void {
  store.sql("DELETE FROM vault_items WHERE segment IN (SELECT ref FROM vault_segments WHERE vault = ?)").run(vault);
  for (const table of ["vault_segments", "vault_files", "vault_deleted"])
    store.sql(`DELETE FROM ${table} WHERE vault = ?`).run(vault);
}

/** Methods that write are called inside a transaction. */
export class Inventory {
  constructor(
    private readonly store: Store,
    private readonly vault: number,
  ) {}

  files(): KnownFile[] {
    const query = "SELECT name, segment, version, problem, since, tried_at AS triedAt FROM vault_files WHERE vault = ?";
    return this.store.sql<KnownFile>(query).all(this.vault);
  }

  unreadable(): Pick<KnownFile, "name" | "problem">[] {
    const query = `SELECT name, problem FROM vault_files INDEXED BY vault_files_unusable
      WHERE vault = ? AND problem IS NOT NULL AND problem <> 'draft' ORDER BY name`;
    return this.store.sql<KnownFile>(query).all(this.vault);
  }

  /** Lowest rank first. */
  segments(): KnownSegment[] {
    return this.store.sql<KnownSegment>(`${SEGMENTS} ORDER BY generation, id`).all(this.vault);
  }

  segment(id: string): KnownSegment | undefined {
    return this.store.sql<KnownSegment>(`${SEGMENTS} AND id = ?`).get(this.vault, id);
  }

  nextGeneration(): number {
    return this.number("SELECT max(generation) FROM vault_segments WHERE vault = ?", this.vault) + 1;
  }

  /** Whether this node once read the segment, and has seen it replaced. */
  wasDeleted(id: string): boolean {
    return this.number("SELECT 1 FROM vault_deleted WHERE vault = ? AND id = ?", this.vault, id) > 0;
  }

  /** The ids of the segments that hold a body which this node lacks and wants. */
  holdingMissing(): string[] {
    const query = `SELECT DISTINCT s.id FROM missing_bodies m CROSS JOIN ${HOLDERS} WHERE j.item = m.slot AND s.vault = ?`;
    return this.store.values<[string]>(query).all(this.vault).flat();
  }

  /** Whether other segments hold all that this one must. Even one that holds nothing needs another to stand for it. */
  isCovered(segment: KnownSegment, cover: Cover, nowMs: number): boolean {
    const other = `SELECT 1 FROM vault_segments s WHERE s.vault = @vault AND ${COVERS} ORDER BY s.generation DESC LIMIT 1`;
    const query = `SELECT CASE WHEN EXISTS (SELECT 1 ${UNCOVERED}) THEN 0 ELSE (${other}) END`;
    return this.number(query, this.terms(segment, cover, nowMs)) > 0;
  }

  /** Another segment, neither replaced nor gone, that by itself holds all that this one must. */
  containerOf({ ref }: KnownSegment, nowMs: number): number | undefined {
    const first = `SELECT item FROM vault_items WHERE segment = @ref AND ${isFrame("item")} LIMIT 1`;
    const query = `SELECT s.ref FROM ${HOLDERS} WHERE j.item = (${first})
      AND s.ref <> @ref AND s.gone_at IS NULL AND s.replaced_at IS NULL AND NOT EXISTS (
        SELECT 1 FROM vault_items i WHERE i.segment = @ref
          AND NOT EXISTS (SELECT 1 FROM vault_items k WHERE k.segment = s.ref AND k.item = i.item) AND ${IS_OWED})`;
    return this.store.values<[number]>(query).get({ ref, nowMs })?.[0];
  }

  /** The frames that, or a live body of which, only these segments had. By `seq`, as are those below. */
  framesLostWith(segments: readonly KnownSegment[], nowMs: number): number[] {
    const query = this.store.values<[number]>(`SELECT DISTINCT i.item / ${SLOTS_PER_FRAME} ${UNCOVERED}`);
    return [
      ...new Set(segments.flatMap((one) => query.all(this.terms(one, { isLater: one.isBroken === 1 }, nowMs)).flat())),
    ];
  }

  gone(): KnownSegment[] {
    return this.store.sql<KnownSegment>(`${SEGMENTS} AND gone_at IS NOT NULL`).all(this.vault);
  }

  /** In an order that all nodes share, so that two which merge the same segments cut them alike. */
  framesIn(segments: readonly KnownSegment[]): number[] {
    const query = `SELECT seq FROM frames WHERE seq IN (
        SELECT item / ${SLOTS_PER_FRAME} FROM vault_items WHERE segment IN (SELECT value FROM json_each(?)) AND ${isFrame("item")}
      ) ORDER BY time, id`;
    return this.store
      .values<[number]>(query)
      .all(JSON.stringify(segments.map(({ ref }) => ref)))
      .flat();
  }

  /** The bodies of a frame that are not live, and that none of these segments has: by change, with when each expired. */
  droppedFrom(
    segments: readonly KnownSegment[],
    seq: number,
    nowMs: number,
  ): [index: number, expiresAt: number | null][] {
    const query = `SELECT slot % ${SLOTS_PER_FRAME}, iif(${IS_RETIRED}, NULL, ${EXPIRY}) FROM bodies b
      WHERE slot BETWEEN @first AND @first + ${FRAME_INDEX}
        AND NOT EXISTS (SELECT 1 FROM vault_items INDEXED BY vault_items_by_item
          WHERE item = b.slot AND +segment IN (SELECT value FROM json_each(@refs))) AND NOT ${IS_LIVE}`;
    const terms = { first: seq * SLOTS_PER_FRAME, refs: JSON.stringify(segments.map(({ ref }) => ref)), nowMs };
    return this.store.values<[number, number | null]>(query).all(terms);
  }

  /** The frames of a stretch of a log that, or a live body of which, no segment is known to have had. */
  unsent(log: number, after: number, upTo: number, nowMs: number): number[] {
    const first = `f.seq * ${SLOTS_PER_FRAME}`;
    const query = `SELECT seq FROM frames f WHERE log = @log AND position > @after AND position <= @upTo AND (
        NOT ${isAnywhere(`${first} + ${FRAME_INDEX}`)} OR EXISTS (
          SELECT 1 FROM bodies b WHERE b.slot BETWEEN ${first} AND ${first} + ${FRAME_INDEX} AND NOT ${isAnywhere("b.slot")} AND ${IS_LIVE})
      ) ORDER BY position`;
    return this.store.values<[number]>(query).all({ log, after, upTo, nowMs }).flat();
  }

  purges(): number {
    return this.number(`SELECT count(*) FROM ${PURGES}`, { vault: this.vault });
  }

  /** Whether a segment holds purged text, or a file that cannot be read may. */
  holdsPurged(): boolean {
    const query = `SELECT EXISTS (SELECT 1 FROM ${PURGES} CROSS JOIN versions v ON v.ref = p.ref
        WHERE ${isAnywhere("v.slot")} AND NOT EXISTS (SELECT 1 FROM bodies WHERE slot = v.slot))
      OR EXISTS (SELECT 1 FROM vault_files INDEXED BY vault_files_unusable WHERE vault = @vault AND problem IS NOT NULL)`;
    return this.number(query, { vault: this.vault }) > 0;
  }

  missingBodies(): number {
    return this.number("SELECT count(*) FROM missing_bodies JOIN vault_logs USING (log) WHERE vault = ?", this.vault);
  }

  addSegment(
    { id, generation, bytes }: Pick<KnownSegment, "id" | "generation" | "bytes">,
    items: number[],
    nowMs: number,
  ): void {
    const added = this.store
      .sql("INSERT INTO vault_segments VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL, 0) ON CONFLICT DO NOTHING")
      .run(this.vault, id, generation, bytes, nowMs);
    if (added.changes === 0) return;
    const ref = Number(added.lastInsertRowid);
    this.store
      .sql("INSERT OR IGNORE INTO vault_items SELECT ?, value FROM json_each(?)")
      .run(ref, JSON.stringify(items));
    this.review(ref);
  }

  /** Finds out anew whether the segment is stale. */
  review(ref: number): void {
    this.store.sql(`UPDATE vault_segments SET stale = ${IS_STALE} WHERE ref = ?`).run(ref);
  }

  noteFile({ name, segment, version, problem }: Omit<KnownFile, "since" | "triedAt">, nowMs: number): void {
    this.store
      .sql(
        `INSERT INTO vault_files VALUES (@vault, @name, @segment, @version, @problem, @nowMs, @nowMs) ON CONFLICT DO UPDATE
         SET since = iif(version = @version, since, @nowMs), version = @version, problem = @problem, tried_at = @nowMs`,
      )
      .run({ vault: this.vault, name, segment, version, problem, nowMs });
    this.noteSight(segment, nowMs);
  }

  dropFile({ name, segment }: KnownFile, nowMs: number): void {
    this.store
      .sql("DELETE FROM vault_files WHERE vault = ? AND segment = ? AND name = ?")
      .run(this.vault, segment, name);
    this.noteSight(segment, nowMs);
  }

  dropSegment({ ref, id }: KnownSegment): void {
    this.store.sql("DELETE FROM vault_items WHERE segment = ?").run(ref);
    this.store.sql("DELETE FROM vault_segments WHERE ref = ?").run(ref);
    this.store.sql("DELETE FROM vault_files WHERE vault = ? AND segment = ?").run(this.vault, id);
    this.store.sql("INSERT OR IGNORE INTO vault_deleted VALUES (?, ?)").run(this.vault, id);
  }

  setReplaced({ ref }: KnownSegment, atMs: number | null): void {
    this.store.sql("UPDATE vault_segments SET replaced_at = ? WHERE ref = ?").run(atMs, ref);
  }

  /** After the clock has gone back, each grace period starts again. */
  rewind(nowMs: number): void {
    const terms = { vault: this.vault, nowMs };
    const times = ["seen_at", "gone_at", "replaced_at"].map((column) => `${column} = min(${column}, @nowMs)`);
    this.store.sql(`UPDATE vault_segments SET ${times} WHERE vault = @vault`).run(terms);
    this.store.sql("UPDATE vault_files SET since = min(since, @nowMs) WHERE vault = @vault").run(terms);
  }

  latestTime(): number {
    const query = `SELECT max(max(seen_at, coalesce(gone_at, 0), coalesce(replaced_at, 0))) FROM vault_segments WHERE vault = ?`;
    return this.number(query, this.vault);
  }

  /** A segment is visible while it has a sound file. */
  private noteSight(id: string, nowMs: number): void {
    const terms = { vault: this.vault, id, nowMs };
    const isVisible = this.number(
      "SELECT 1 FROM vault_files WHERE vault = @vault AND segment = @id AND problem IS NULL",
      terms,
    );
    const change = isVisible
      ? "gone_at = NULL, replaced_at = NULL, seen_at = @nowMs WHERE gone_at IS NOT NULL"
      : "gone_at = @nowMs WHERE gone_at IS NULL";
    this.store.sql(`UPDATE vault_segments SET ${change} AND vault = @vault AND id = @id`).run(terms);
  }

  private terms({ ref, id, generation }: KnownSegment, { isLater, seenBy = Infinity }: Cover, nowMs: number): object {
    return { vault: this.vault, ref, id, generation, isLater: Number(isLater), seenBy, nowMs };
  }

  private number(query: string, ...values: unknown[]): number {
    return this.store.values<[number | null]>(query).get(...values)?.[0] ?? 0;
  }
}
