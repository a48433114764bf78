import type { Clock } from "../../../clock.js";
import { FleetmemError, messageOf } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import type { Store } from "../../../store/store.js";
import { chunksOf } from "./chunks.js";
import type { EmbedderConnection, Role } from "./connection.js";
import { leavesMachine, providerOf, spaceName } from "./provider.js";
import type { EmbeddingQueue, Space } from "./queue.js";

export const MODES = ["text", "semantic", "hybrid"] as const;
export type Mode = (typeof MODES)[number];

export interface QueryVector {
  space: Pick<Space, "id" | "baseline">;
  vector: Float32Array;
}

export interface Meaning {
  meaning?: QueryVector;
  /** Why there is no vector, if the caller had reason to expect one. */
  notice?: string;
}

export interface MeaningRequest {
  /** Not called where no vector is needed. */
  text(): string;
  logs: readonly number[];
  /** Undefined leaves it to the node: hybrid once there are vectors. */
  mode: Mode | undefined;
  /** Keep off the network. */
  local: boolean;
  /** Default: a query. */
  role?: Role;
  /** Do without, unless the model is loaded. */
  ifWarm?: boolean | undefined;
}

/** Gets a query its vector in good time, or says why it has none. */
export class QueryMeaning {
  /** After a failure, recalls do not each wait out the deadline again. */
  private failure: { at: number; settings: string; reason: string; role: Role } | undefined;

  constructor(
    private readonly store: Store,
    private readonly queue: EmbeddingQueue,
    private readonly connection: EmbedderConnection,
    private readonly clock: Clock,
  ) {}

  async of({ text, logs, mode, local, role = "query", ifWarm }: MeaningRequest): Promise<Meaning> {
    if (mode === "text") return {};
    const textAlone = (reason: string): Meaning => ({ notice: `These results are from text alone. ${reason}` });
    const provider = providerOf(this.store);
    if (!provider) {
      if (mode !== "semantic") return mode ? textAlone("Embeddings are off.") : {};
      throw new FleetmemError("invalid_input", "Semantic recall needs embeddings, and they are off.", {
        text: "Turn them on with `fleetmem embeddings on`, or leave out --mode.",
        tool: "Call recall without a mode.",
      });
    }
    const space = this.queue.space();
    if (space?.model !== spaceName(provider) || !this.queue.hasVectors(space.id, logs)) {
      return textAlone(space?.error ?? "Nothing here has been embedded yet.");
    }
    if (local && leavesMachine(provider))
      return textAlone("The embedder is on another machine, and this read is local.");
    const [start] = chunksOf(text());
    if (!start || !/[\p{L}\p{N}\p{So}]/u.test(start)) return {};

    const settings = JSON.stringify(provider);
    const { failure } = this;
    // That a write gave up early says nothing of what a query would get.
    const applies = failure?.settings === settings && (role === "document" || failure.role === role);
    if (applies && Math.abs(this.clock.now() - failure.at) < LIMITS.embedderRestMs) {
      return textAlone(failure.reason);
    }
    try {
      const vector = await (ifWarm
        ? this.connection.embedIfWarm(provider, start)
        : this.connection.embedPromptly(provider, start, role));
      if (!vector) return {};
      if (vector.length === space.dimensions) return { meaning: { space, vector } };
      // With an empty queue nothing else would notice that the model has changed.
      await this.store.writeNote(() => this.queue.requeueOne(space.id));
      throw new Error(
        `The embedder's vectors have ${vector.length} dimensions, and the stored ones ${space.dimensions}.`,
      );
    } catch (error) {
      this.failure = { at: this.clock.now(), settings, reason: messageOf(error), role };
      return textAlone(this.failure.reason);
    }
  }
}
