import { type Clock, within } from "../../../clock.js";
import { LIMITS } from "../../../limits.js";
import { checkedVectors, type Embedder } from "./embedder.js";
import { openEmbedder, type Provider } from "./provider.js";

/** A text that any working embedder takes. It tells a broken embedder from a text that breaks one. */
const PROBE = "fleetmem";

const tooSlow = (allowedMs: number): Error => new Error(`The embedder did not answer within ${allowedMs} ms.`);

/** This process's way to the embedder. Every call through it ends in time, with sound vectors or an error. */
export class EmbedderConnection {
  private current: { settings: string; embedder: Promise<Embedder> } | undefined;
  private readonly calls = new Set<AbortController>();

  constructor(private readonly clock: Clock) {}

  /** A call that takes longer than `timeoutMs` is taken to hang, and is ended. */
  async embed(
    provider: Provider,
    texts: readonly string[],
    timeoutMs: number,
    isAwaited = true,
  ): Promise<Float32Array[]> {
    const call = new AbortController();
    const { signal } = call;
    const cancel = this.clock.after(timeoutMs, () => call.abort(tooSlow(timeoutMs)), { background: !isAwaited });
    this.calls.add(call);
    try {
      const embedder = await this.embedderFor(provider);
      signal.throwIfAborted();
      return checkedVectors(await embedder.embed(texts, signal), texts.length);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      cancel();
      this.calls.delete(call);
    }
  }

  /** It gives up early but leaves the embedder at work, so that a model which is loading is ready for the next query. */
  async embedQuery(provider: Provider, text: string): Promise<Float32Array> {
    const deadlineMs = (await this.embedderFor(provider)).queryDeadlineMs();
    const vectors = await within(this.clock, deadlineMs, this.embed(provider, [text], LIMITS.embedderRequestMs, false));
    if (!vectors?.[0]) throw tooSlow(deadlineMs);
    return vectors[0];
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
