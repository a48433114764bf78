import { LIMITS } from "../../../limits.js";
import { listedKinds } from "../../../records/kinds.js";
import type { RecordView, ViewEntry } from "../../../records/view.js";
import type { Store } from "../../../store/store.js";
import { partitionOf } from "../index/partition.js";
import { bytesOf, signsOf } from "./vector.js";

/** The vectors of one model at one size. There is at most one space, and vectors of any other are never read. */
export interface Space {
  id: number;
  model: string;
  /** Null until the model has first answered. */
  dimensions: number | null;
  /** Records up to this ref are older than the space, and have yet to be queued. */
  unqueued: number;
  /** Why the embedder last could not be used, until it next works. */
  error: string | null;
  /** The cosine that the model gives unrelated texts. Null until it is measured. */
  baseline: number | null;
}

export interface Backlog {
  pending: number;
  /** Texts that were set aside after failing every attempt. */
  failed: number;
}

/** Rows that one transaction queues or deletes, so that the write lock is never held for long. */
const SLICE_ROWS = 2000;
const isEmbedded = (): string => `live = 1 AND kind IN (${listedKinds().map(({ number }) => number)})`;
/** In a range of refs. A record revised since the space began is queued or embedded already. */
const isUnqueued =
  (): string => `ref <= ? AND ref > ? AND +${isEmbedded()} AND ref NOT IN (SELECT ref FROM embedding_queue)
  AND NOT EXISTS (SELECT 1 FROM vectors v INDEXED BY vectors_by_ref WHERE v.ref = records.ref AND v.space = ?)`;

/** The records that lack vectors, and the vectors of the rest. A write only adds a row here: it never meets an embedder. */
export class EmbeddingQueue implements RecordView {
  constructor(private readonly store: Store) {}

  add(entries: readonly ViewEntry[]): void {
    if (!this.store.sql("SELECT 1 FROM vector_spaces").get()) return;
    for (const { ref } of entries) this.store.sql("INSERT OR IGNORE INTO embedding_queue (ref) VALUES (?)").run(ref);
  }

  remove({ ref }: ViewEntry): void {
    this.drop(ref);
  }

  /** A record whose text stays keeps its vectors. */
  extend(before: ViewEntry, after: ViewEntry): boolean {
    return before.text === after.text && before.isEpisode === after.isEpisode;
  }

  clear(): void {
    this.replaceSpace(undefined);
  }

  /** A rebuild may have given a record another ref than its vectors of an earlier space have. */
  *scrub(): Generator<void> {
    while (this.deleteStale(this.space())) yield;
  }

  space(): Space | undefined {
    return this.store.sql<Space>("SELECT * FROM vector_spaces").get();
  }

  /** Starts again with `model`, or with none. The old vectors are unread from now on, and `tidy` deletes them. */
  replaceSpace(model: string | undefined): void {
    this.store.db.exec("DELETE FROM vector_spaces; DELETE FROM embedding_queue");
    if (model === undefined) return;
    this.store
      .sql("INSERT INTO vector_spaces (model, unqueued) SELECT ?, coalesce(max(ref), 0) FROM records")
      .run(model);
  }

  hasVectors(space: number, logs: readonly number[]): boolean {
    const query = this.store.sql("SELECT 1 FROM vectors WHERE space = ? AND log IN (?, ?)");
    return logs.some((log) => query.get(space, log, partitionOf(log, true)));
  }

  /** `space` is undefined while the model has none: then every record is waiting. */
  backlog(space: Space | undefined): Backlog {
    const count = (query: string, ...values: unknown[]): number =>
      this.store.sql<number>(`SELECT count(*) FROM ${query}`).pluck().get(values) as number;
    if (!space) return { pending: count(`records WHERE ${isEmbedded()}`), failed: 0 };
    const failed = count("embedding_queue WHERE attempts >= ?", LIMITS.embeddingAttempts);
    const unqueued = count(`records WHERE ${isUnqueued()}`, space.unqueued, 0, space.id);
    return { pending: count("embedding_queue") - failed + unqueued, failed };
  }

  /** True if `tidy` has work to do. */
  isUntidy(space: Space | undefined): boolean {
    const stale = this.store.sql("SELECT 1 FROM vectors WHERE space < ?").get(space?.id ?? Number.MAX_SAFE_INTEGER);
    return stale !== undefined || (space?.unqueued ?? 0) > 0;
  }

  /** Deletes a slice of the vectors of earlier spaces, and queues a slice of the older records, newest first. */
  tidy(): void {
    const space = this.space();
    this.deleteStale(space);
    if (!space?.unqueued) return;
    const rest = Math.max(0, space.unqueued - SLICE_ROWS);
    this.store
      .sql(`INSERT INTO embedding_queue (ref) SELECT ref FROM records WHERE ${isUnqueued()}`)
      .run(space.unqueued, rest, space.id);
    this.store.sql("UPDATE vector_spaces SET unqueued = ?").run(rest);
  }

  requeueOne(space: number): void {
    this.store
      .sql("INSERT OR IGNORE INTO embedding_queue (ref) SELECT ref FROM vectors WHERE space = ? LIMIT 1")
      .run(space);
  }

  /** Newest first. A retry further off than any that is ever set means that the clock was put back. */
  due(nowMs: number, count: number): number[] {
    return this.store
      .sql<number>(
        "SELECT ref FROM embedding_queue WHERE attempts < ? AND retry_at NOT BETWEEN ? AND ? ORDER BY ref DESC LIMIT ?",
      )
      .pluck()
      .all(LIMITS.embeddingAttempts, nowMs + 1, nowMs + LIMITS.embeddingBackoffMaxMs, count);
  }

  holds(ref: number): boolean {
    return this.store.sql("SELECT 1 FROM embedding_queue WHERE ref = ?").get(ref) !== undefined;
  }

  complete(space: number, partition: number, ref: number, vectors: readonly Float32Array[]): void {
    this.drop(ref);
    const insert = this.store.sql("INSERT INTO vectors (space, log, ref, signs, vector) VALUES (?, ?, ?, ?, ?)");
    for (const vector of vectors) insert.run(space, partition, ref, signsOf(vector), bytesOf(vector));
  }

  /** The reason is not kept, since a server's refusal may quote the text. */
  postpone(ref: number, nowMs: number): void {
    this.store
      .sql("UPDATE embedding_queue SET attempts = attempts + 1, retry_at = ? + (? << attempts) WHERE ref = ?")
      .run(nowMs, LIMITS.embeddingBackoffFirstMs, ref);
  }

  /** Gives the texts that were set aside all their attempts again. */
  retryFailed(): void {
    this.store.sql("UPDATE embedding_queue SET attempts = 0, retry_at = 0 WHERE attempts > 0").run();
  }

  setDimensions(dimensions: number): void {
    this.store.sql("UPDATE vector_spaces SET dimensions = ?").run(dimensions);
  }

  setBaseline(baseline: number): void {
    this.store.sql("UPDATE vector_spaces SET baseline = ?").run(baseline);
  }

  setError(error: string | null): void {
    this.store.sql("UPDATE vector_spaces SET error = ? WHERE error IS NOT ?").run(error, error);
  }

  /** False if there were none. */
  private deleteStale(space: Space | undefined): boolean {
    const slice = `DELETE FROM vectors WHERE id IN (SELECT id FROM vectors WHERE space < ? LIMIT ${SLICE_ROWS})`;
    return this.store.sql(slice).run(space?.id ?? Number.MAX_SAFE_INTEGER).changes > 0;
  }

  private drop(ref: number): void {
    this.store.sql("DELETE FROM embedding_queue WHERE ref = ?").run(ref);
    this.store.sql("DELETE FROM vectors WHERE ref = ?").run(ref);
  }
}
