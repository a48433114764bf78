import type { Cancel, Clock } from "../clock.js";
import type { Embeddings } from "../features/recall/embeddings/embeddings.js";
import { LIMITS } from "../limits.js";
import type { Job } from "./worker.js";

/** Drains the embedding queue. Writers never signal it: while embeddings are on, it looks for itself. */
export class EmbeddingJob implements Job {
  /** Set while a step runs or waits for its time. */
  private run: { cancel?: Cancel } | undefined;

  constructor(
    private readonly embeddings: Embeddings,
    private readonly clock: Clock,
    private readonly onError: (error: unknown) => void,
  ) {}

  tick(): void {
    if (this.run) return;
    this.run = {};
    void this.step(this.run);
  }

  stop(): void {
    this.run?.cancel?.();
    this.run = undefined;
    this.embeddings.drain.stop();
  }

  private async step(run: { cancel?: Cancel }): Promise<void> {
    const step = await this.embeddings.drain.step().catch(this.onError);
    if (this.run !== run) return;
    if (!step || step.state === "off") {
      this.run = undefined;
      return;
    }
    const delayMs = step.state === "down" ? step.retryAfterMs : step.state === "idle" ? LIMITS.embeddingPollMs : 1;
    run.cancel = this.clock.after(delayMs, () => void this.step(run), { background: true });
  }
}
