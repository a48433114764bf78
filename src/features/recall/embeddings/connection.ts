import { type Clock, within } from "../../../clock.js";
import { LIMITS } from "../../../limits.js";
import { checkedVectors, type Embedder, EmbedderHung } from "./embedder.js";
import { usageOf } from "./families.js";
import { allowanceOf, openEmbedder, type Provider } from "./provider.js";

/** A text that any working embedder takes. It tells a broken embedder from a text that breaks one. */
const PROBE = "fleetmem";

/** Some models take a question differently from a text that might answer it. */
export type Role = "query" | "document";

/** This process's way to the embedder. Every call through it ends in time, with sound vectors or an error. */
export class EmbedderConnection {
  private current: { settings: string; embedder: Promise<Embedder> } | undefined;
  private readonly calls = new Set<AbortController>();

  constructor(private readonly clock: Clock) {}

  /** A call that takes too long is taken to hang, and is ended. */
  async embed(
    provider: Provider,
    texts: readonly string[],
    { role = "document", isAwaited = true }: { role?: Role; isAwaited?: boolean } = {},
  ): Promise<Float32Array[]> {
    const timeoutMs = allowanceOf(provider);
    const call = new AbortController();
    const { signal } = call;
    const cancel = this.clock.after(timeoutMs, () => call.abort(new EmbedderHung(timeoutMs)), {
      background: !isAwaited,
    });
    this.calls.add(call);
    try {
      const embedder = await this.embedderFor(provider);
      signal.throwIfAborted();
      const prefix = usageOf(provider.model)[role];
      const prefixed = texts.map((text) => prefix + text);
      return checkedVectors(await embedder.embed(prefixed, signal), texts.length);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      cancel();
      this.calls.delete(call);
    }
  }

  /**
   * It gives up early but leaves the embedder at work, so that a model which is loading is ready for the next call.
   * A document is one that is being written, and a write waits less than a query, and never for a model to load.
   */
  async embedPromptly(provider: Provider, text: string, role: Role): Promise<Float32Array> {
    const embedder = await this.embedderFor(provider);
    const deadlineMs = role === "query" ? LIMITS.queryEmbeddingMs : LIMITS.similarEmbeddingMs;
    const work = this.embed(provider, [text], { role, isAwaited: false });
    const soon = await within(this.clock, deadlineMs, work);
    // Only now is it known whether the model had to be started.
    const loadingMs = soon || role === "document" ? 0 : (embedder.loadingMs?.() ?? 0);
    const vectors = loadingMs > 0 ? await within(this.clock, loadingMs, work) : soon;
    if (!vectors?.[0]) throw new EmbedderHung(deadlineMs + loadingMs);
    return vectors[0];
  }

  /** For a query that nobody asked: it starts no model, and hardly waits. */
  async embedIfWarm(provider: Provider, text: string): Promise<Float32Array | undefined> {
    if ((await this.embedderFor(provider)).isCold?.()) return undefined;
    const work = this.embed(provider, [text], { role: "query", isAwaited: false });
    return (await within(this.clock, LIMITS.promptEmbeddingMs, work))?.[0];
  }

  /** The dimensions of the model's vectors. Throws if the embedder does not work. */
  async probe(provider: Provider): Promise<number> {
    const [vector] = await this.embed(provider, [PROBE]);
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
