import type { Clock } from "../../../clock.js";
import { messageOf } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { listingOf } from "../../../records/record.js";
import type { Records } from "../../../records/records.js";
import { setting } from "../../../store/settings.js";
import type { Store } from "../../../store/store.js";
import { partitionOf } from "../index/partition.js";
import { baselineOf, UNRELATED_TEXTS } from "./baseline.js";
import { chunksOf } from "./chunks.js";
import type { EmbedderConnection } from "./connection.js";
import { EmbedderBusy } from "./embedder.js";
import { leavesMachine, type Provider, providerOf, spaceName } from "./provider.js";
import type { EmbeddingQueue, Space } from "./queue.js";

interface Job {
  ref: number;
  partition: number;
  text: string;
  chunks: string[];
}

/** `idle`: nothing is due. `down`: the embedder does not work, and no text is blamed for it. */
export type Step = { state: "worked" | "idle" | "off" } | { state: "down"; error: string; retryAfterMs: number };

/** Turns the queue into vectors, a batch at a time. Two processes that do so at once only repeat each other's work. */
export class Drain {
  private outages = 0;
  private stops = 0;
  private measured: number | undefined;

  constructor(
    private readonly store: Store,
    private readonly records: Records,
    private readonly queue: EmbeddingQueue,
    private readonly connection: EmbedderConnection,
    private readonly clock: Clock,
  ) {}

  /** Brings the space in line with the settings, which any process may have changed. */
  followSettings(): { provider: Provider; space: Space } | undefined {
    const provider = providerOf(this.store);
    const model = provider && spaceName(provider);
    const isStale = (): boolean => this.queue.space()?.model !== model;
    if (isStale()) this.store.write(() => isStale() && this.queue.replaceSpace(model));
    const space = this.queue.space();
    return provider && space && space.model === model ? { provider, space } : undefined;
  }

  async step(): Promise<Step> {
    const current = this.followSettings();
    const jobs = current ? this.nextJobs(current.provider) : [];
    if (!current || jobs.length === 0) {
      const isUnmeasured =
        current?.space.dimensions && current.space.baseline === null && this.measured !== current.space.id;
      if (isUnmeasured) return this.measure(current.provider, current.space);
      if (!this.queue.isUntidy(current?.space)) return { state: current ? "idle" : "off" };
      await this.store.writeAsync(() => this.queue.tidy());
      return { state: "worked" };
    }
    const stops = this.stops;
    try {
      await this.embed(current.provider, current.space, jobs, () => this.stops !== stops);
      this.outages = 0;
      return { state: "worked" };
    } catch (error) {
      if (this.stops !== stops) return { state: "idle" };
      await this.store.writeNote(() => this.queue.setError(messageOf(error)));
      const backoffMs = Math.min(LIMITS.embeddingBackoffFirstMs * 2 ** this.outages++, LIMITS.embeddingBackoffMaxMs);
      const askedMs = error instanceof EmbedderBusy ? Math.min(error.retryAfterMs, LIMITS.embedderPauseMaxMs) : 0;
      return { state: "down", error: messageOf(error), retryAfterMs: Math.max(backoffMs, askedMs) };
    }
  }

  /** Ends the step in progress, which then touches the store no more. Its texts stay queued. */
  stop(): void {
    this.stops++;
    this.connection.close();
  }

  /** An embedder that fails here loses nothing but precision, and is asked again by the next process. */
  private async measure(provider: Provider, space: Space): Promise<Step> {
    const stops = this.stops;
    this.measured = space.id;
    const vectors = await this.connection.embed(provider, UNRELATED_TEXTS).catch(() => undefined);
    if (vectors && this.stops === stops) await this.save(space, () => this.queue.setBaseline(baselineOf(vectors)));
    return { state: "worked" };
  }

  private nextJobs(provider: Provider): Job[] {
    return this.store.read(() => {
      const jobs: Job[] = [];
      let chunks = 0;
      for (const ref of this.queue.due(this.clock.now(), LIMITS.embeddingBatch)) {
        const { partition, text, isPersonal } = this.read(ref);
        const job = { ref, partition, text, chunks: isPersonal && leavesMachine(provider) ? [] : chunksOf(text) };
        chunks += job.chunks.length;
        if (chunks > LIMITS.embeddingBatch && jobs.length > 0) break;
        jobs.push(job);
      }
      return jobs;
    });
  }

  private read(ref: number): { partition: number; text: string; isPersonal: boolean } {
    const record = this.records.load(ref);
    const listing = record && listingOf(record);
    const isPersonal = record !== undefined && setting(this.store, `local/${record.workspace}`) === "personal";
    return {
      isPersonal,
      partition: partitionOf(record?.log ?? 0, listing?.isEpisode === true),
      text: listing?.text ?? "",
    };
  }

  /** Throws if the embedder is at fault. If a text is, halving the batch finds it, and the others go through. */
  private async embed(provider: Provider, space: Space, jobs: readonly Job[], isStopped: () => boolean): Promise<void> {
    const vectors: Float32Array[] = [];
    try {
      const chunks = jobs.flatMap((job) => job.chunks);
      for (let start = 0; start < chunks.length; start += LIMITS.embeddingBatch) {
        vectors.push(...(await this.connection.embed(provider, chunks.slice(start, start + LIMITS.embeddingBatch))));
      }
      const dimensions = space.dimensions ?? vectors[0]?.length;
      if (vectors.some(({ length }) => length !== dimensions)) throw new Error("The embedder's vectors changed size.");
    } catch (error) {
      if (error instanceof EmbedderBusy || isStopped()) throw error;
      const dimensions = await this.connection.probe(provider);
      if (space.dimensions !== null && dimensions !== space.dimensions) {
        // Only two answers that agree show another model behind the same name, and not one more piece of nonsense.
        if (vectors.at(-1)?.length !== dimensions) throw error;
        await this.save(space, () => this.queue.replaceSpace(space.model));
      } else if (jobs.length > 1) {
        await this.embed(provider, space, jobs.slice(0, jobs.length >> 1), isStopped);
        await this.embed(provider, space, jobs.slice(jobs.length >> 1), isStopped);
      } else {
        await this.save(space, () => this.queue.postpone((jobs[0] as Job).ref, this.clock.now()));
      }
      return;
    }
    await this.save(space, (dimensions) => {
      const size = vectors[0]?.length;
      if (size !== undefined && dimensions === null) this.queue.setDimensions(size);
      else if (size !== undefined && size !== dimensions) return;
      for (const { ref, partition, text, chunks } of jobs) {
        const own = vectors.splice(0, chunks.length);
        // The record may have been revised or forgotten while the embedder worked.
        if (this.queue.holds(ref) && this.read(ref).text === text) this.queue.complete(space.id, partition, ref, own);
      }
    });
  }

  private save(space: Space, change: (dimensions: number | null) => void): Promise<void> {
    return this.store.writeAsync(() => {
      const now = this.queue.space();
      if (now?.id !== space.id) return;
      this.queue.setError(null);
      change(now.dimensions);
    });
  }
}
