import type { Clock } from "../../clock.js";
import { checkedVectors, type Embedder } from "./embedder.js";
import { openEmbedder, type Provider } from "./provider.js";

/** A text that any working embedder takes. It tells a broken embedder from a text that breaks one. */
const PROBE = "fleetmem";

/** This process's way to the embedder. Every call through it ends in time, with sound vectors or an error. */
export class EmbedderConnection {
  private current: { settings: string; embedder: Promise<Embedder> } | undefined;
  private readonly calls = new Set<AbortController>();

  constructor(private readonly clock: Clock) {}

  async embed(provider: Provider, texts: readonly string[], timeoutMs: number | "query"): Promise<Float32Array[]> {
    const call = new AbortController();
    const ended = new Promise<never>((_, reject) =>
      call.signal.addEventListener("abort", () => reject(call.signal.reason)),
    );
    ended.catch(() => {});
    this.calls.add(call);
    let cancel = (): void => {};
    try {
      const embedder = await this.embedderFor(provider);
      call.signal.throwIfAborted();
      const allowedMs = timeoutMs === "query" ? embedder.queryDeadlineMs() : timeoutMs;
      cancel = this.clock.after(allowedMs, () =>
        call.abort(new Error(`The embedder did not answer within ${allowedMs} ms.`)),
      );
      // A query that gives up leaves the embedder at work, so that a model that is loading is ready for the next one.
      const signal = timeoutMs === "query" ? undefined : call.signal;
      return checkedVectors(await Promise.race([embedder.embed(texts, signal), ended]), texts.length);
    } finally {
      cancel();
      this.calls.delete(call);
    }
  }

  /** The dimensions of the model's vectors. Throws if the embedder does not work. */
  async probe(provider: Provider, timeoutMs: number): Promise<number> {
    const [vector] = await this.embed(provider, [PROBE], timeoutMs);
    return (vector as Float32Array).length;
  }

  /** Ends every call. A later one connects again. */
  close(): void {
    for (const call of this.calls) call.abort(new Error("The call to the embedder was ended."));
    this.disconnect();
  }

  private embedderFor(provider: Provider): Promise<Embedder> {
    const settings = JSON.stringify(provider);
    if (this.current?.settings !== settings) {
      this.disconnect();
      this.current = { settings, embedder: openEmbedder(provider) };
    }
    return this.current.embedder;
  }

  private disconnect(): void {
    this.current?.embedder.then(
      (embedder) => embedder.close(),
      () => {},
    );
    this.current = undefined;
  }
}
