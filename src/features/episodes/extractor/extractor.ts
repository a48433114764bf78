import type { Cancel } from "../../../clock.js";
import { messageOf } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { masked } from "../../../records/secrets/mask.js";
import { AnswerTooLong, Refusal } from "../../recall/embeddings/openai-api.js";
import { BadAnswer } from "./answer.js";
import { Chat } from "./chat.js";
import { extractionOf, type FactParts, questionOf, storeFacts } from "./facts.js";
import type { ExtractionQueue, Failure, QueuedEpisode } from "./queue.js";
import { extractorOf, mayRead } from "./settings.js";

/**
 * `paused`: an earlier failure is being waited out. `taken`: another process is at work. `failed`: it cost the episode
 * an attempt. `down`: the server does not work, and no episode is blamed.
 */
export type Step = { state: "worked"; memories: number } | { state: "idle" | "paused" | "taken" | "failed" | "down" };

/** Keeps two processes from paying for one episode. If both do, only one stores its facts. */
export interface ExtractorLease {
  claim(): Promise<boolean | undefined>;
  release(): Promise<void>;
}

/** Statuses that one text can cause. The others, such as 401, 404, 429 and 503, would meet any request. */
const MAY_BE_THE_TEXT = [400, 413, 422, 500, 504];

function retryAfterMsOf(error: unknown, nowMs: number): number {
  const header = (error instanceof Refusal && error.retryAfter) || "0";
  return (Number.isNaN(Number(header)) ? Date.parse(header) - nowMs : 1000 * Number(header)) || 0;
}

/** Turns the queue into facts, an episode at a time. */
export class Extractor {
  private readonly chat = new Chat();
  private running: { step: Promise<Step>; stopping: AbortController } | undefined;

  constructor(
    private readonly parts: FactParts,
    private readonly queue: ExtractionQueue,
    private readonly lease: ExtractorLease,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Callers that overlap share one step. */
  step(): Promise<Step> {
    if (!this.running) {
      const stopping = new AbortController();
      const step = this.leased(stopping.signal).finally(() => {
        this.running = undefined;
      });
      this.running = { step, stopping };
    }
    return this.running.step;
  }

  /** Starts a step, unless one is under way, and does not wait for it. */
  nudge(): void {
    if (!this.running) this.step().catch(this.onError);
  }

  /** Ends the step in progress. Its episode stays queued. */
  async stop(): Promise<void> {
    this.running?.stopping.abort();
    await this.running?.step.catch(() => {});
  }

  private async leased(stopped: AbortSignal): Promise<Step> {
    const { queue, lease, parts } = this;
    if (!queue.first()) return { state: "idle" };
    if (queue.pauseMs() > 0) return { state: "paused" };
    if (!(await lease.claim())) return { state: "taken" };
    const renewLater = (): Cancel => parts.clock.after(LIMITS.leaseRenewMs, renew, { background: true });
    const renew = (): void => {
      cancel = renewLater();
      lease.claim().catch(this.onError);
    };
    let cancel = renewLater();
    try {
      const queued = queue.first();
      return queued ? await this.extract(queued, stopped) : { state: "idle" };
    } finally {
      cancel();
      await lease.release();
    }
  }

  private async extract(queued: QueuedEpisode, stopped: AbortSignal): Promise<Step> {
    const { queue, parts } = this;
    const { store, clock } = parts;
    const hung = new AbortController();
    const hang = (): void =>
      hung.abort(new BadAnswer(`The model did not answer within ${LIMITS.extractorRequestMs} ms.`));
    const cancel = clock.after(LIMITS.extractorRequestMs, hang, { background: true });
    let isAsking = false;
    try {
      const settings = extractorOf(store);
      const isAllowed = settings && mayRead(store, settings, queued.workspace);
      const extraction = isAllowed && store.read(() => extractionOf(parts, queued));
      if (!extraction) {
        await store.writeAsync(() => queue.remove(queued));
        return { state: "worked", memories: 0 };
      }
      isAsking = true;
      const facts = await this.chat.factsFor(settings, questionOf(extraction), AbortSignal.any([stopped, hung.signal]));
      isAsking = false;
      return await store.writeAsync(() => {
        queue.noteSuccess();
        return { state: "worked", memories: queue.remove(queued) ? storeFacts(parts, extraction, facts) : 0 };
      });
    } catch (thrown) {
      if (stopped.aborted) return { state: "idle" };
      const failure = this.failureOf(hung.signal.aborted ? hung.signal.reason : thrown, queued, isAsking);
      await store.writeAsync(() => queue.noteFailure(failure));
      return { state: failure.blamed ? "failed" : "down" };
    } finally {
      cancel();
    }
  }

  /** Facts that cannot be stored, as when the grant no longer covers them, cost an attempt too: each try is paid for. */
  private failureOf(error: unknown, queued: QueuedEpisode, isAsking: boolean): Failure {
    const isBlamed =
      !isAsking ||
      error instanceof BadAnswer ||
      error instanceof AnswerTooLong ||
      (error instanceof Refusal && MAY_BE_THE_TEXT.includes(error.status));
    return {
      error: masked(messageOf(error)),
      blamed: isBlamed ? queued : undefined,
      retryAfterMs: retryAfterMsOf(error, this.parts.clock.now()),
    };
  }
}
