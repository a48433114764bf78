import type { Uses } from "../call/parts.js";
import { type Cancel, sleep } from "../clock.js";
import type { ExtractorParts } from "../features/episodes/extractor/parts.js";
import { extractorOf } from "../features/episodes/extractor/settings.js";
import { LIMITS } from "../limits.js";
import type { Job } from "./worker.js";

/** Drains the extractor's queue. Writers never signal it: while the extractor is on, it looks for itself. */
export class ExtractorJob implements Job {
  /** Set while a step runs or waits for its time. */
  private run: { cancel?: Cancel } | undefined;

  constructor(
    private readonly parts: ExtractorParts & Uses<"clock" | "store">,
    /** Ends the step in progress, if the extractor was ever loaded. */
    private readonly stopStep: () => Promise<void>,
    private readonly onError: (error: unknown) => void,
  ) {}

  tick(): void {
    if (this.run || !extractorOf(this.parts.store)) return;
    const run = {};
    this.run = run;
    this.follow(run).catch((error) => {
      this.onError(error);
      if (this.run === run) this.run = undefined;
    });
  }

  stop(): Promise<void> {
    this.run?.cancel?.();
    this.run = undefined;
    return this.stopStep();
  }

  /** Whether a short-lived process would find something to do. */
  isDue(): boolean {
    const { extractionQueue: queue } = this.parts;
    return queue.first() !== undefined && queue.pauseMs() <= LIMITS.extractorPatienceMs;
  }

  /** The work of such a process. It leaves the rest to any other that is at work, and returns how many facts it stored. */
  async finish(hasWorker: () => boolean): Promise<number> {
    let memories = 0;
    while (this.isDue() && !hasWorker()) {
      const step = await (await this.parts.extractor()).step();
      if (step.state === "taken") break;
      if (step.state === "worked") memories += step.memories;
      else await sleep(this.parts.clock, this.parts.extractionQueue.pauseMs());
    }
    return memories;
  }

  private async follow(run: { cancel?: Cancel }): Promise<void> {
    const { clock, store } = this.parts;
    const extractor = await this.parts.extractor();
    while (this.run === run && extractorOf(store)) {
      const { state } = await extractor.step();
      if (this.run !== run) return;
      await new Promise<void>((resolve) => {
        run.cancel = clock.after(state === "worked" ? 1 : LIMITS.extractorPollMs, resolve, { background: true });
      });
    }
    if (this.run === run) this.run = undefined;
  }
}
