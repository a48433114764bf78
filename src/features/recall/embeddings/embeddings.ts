import * as z from "zod";
import type { Infer } from "../../../call/shapes.js";
import type { Clock } from "../../../clock.js";
import type { Records } from "../../../records/records.js";
import type { Store } from "../../../store/store.js";
import { EmbedderConnection } from "./connection.js";
import { Drain } from "./drain.js";
import { QueryMeaning } from "./meaning.js";
import { NearestVectors } from "./nearest.js";
import { providerOf, spaceName } from "./provider.js";
import { EmbeddingQueue } from "./queue.js";

export function embeddingsShape() {
  return {
    provider: z.enum(["none", "local", "openai"]),
    model: z.string().nullable(),
    pending: z.number().describe("Records that wait for their vectors"),
    failed: z.number().describe("Records set aside because the embedder failed on them every time"),
    /** Why the embedder last could not be used, until it next works. */
    error: z.string().nullable(),
  };
}

export type EmbeddingsReport = Infer<typeof embeddingsShape>;

/** A node's embeddings. Nothing here loads a model or opens a socket until a text needs its vector. */
export class Embeddings {
  readonly queue: EmbeddingQueue;
  readonly connection: EmbedderConnection;
  readonly drain: Drain;
  readonly meaning: QueryMeaning;
  readonly nearest: NearestVectors;

  constructor(
    private readonly store: Store,
    records: Records,
    clock: Clock,
  ) {
    this.queue = new EmbeddingQueue(store);
    this.connection = new EmbedderConnection(clock);
    this.drain = new Drain(store, records, this.queue, this.connection, clock);
    this.meaning = new QueryMeaning(store, this.queue, this.connection, clock);
    this.nearest = new NearestVectors(store);
  }

  report(): EmbeddingsReport {
    const provider = providerOf(this.store);
    if (!provider) return { provider: "none", model: null, pending: 0, failed: 0, error: null };
    const stored = this.queue.space();
    const space = stored?.model === spaceName(provider) ? stored : undefined;
    return {
      provider: provider.provider,
      model: provider.model,
      ...this.queue.backlog(space),
      error: space?.error ?? null,
    };
  }
}
