import { createRequire } from "node:module";
import type { MessagePort } from "node:worker_threads";
import manifest from "../../../../package.json" with { type: "json" };
import { LIMITS } from "../../../limits.js";
import type { ViewEntry } from "../../../records/view.js";
import { TERMS_VERSION } from "../words/terms.js";
import { type Split, splitOf } from "./split.js";

/** The package may be upgraded under a running process, whose thread would then split texts otherwise. */
export const SPLITTER_ID = `${manifest.version} ${TERMS_VERSION}`;

export type Job = [number: number, entries: ViewEntry[]];
export type Answer = [number: number, splits: Split[]];

export interface ThreadData {
  id: string;
  port: MessagePort;
  /** Shared. Jobs with a lower number are no longer wanted. */
  firstWanted: Int32Array;
}

/** Room for short-lived objects. V8's default would add 30 MB to the process. */
const YOUNG_MB = 8;

// Loaded on demand, since most processes never do bulk work.
const threads = () => process.getBuiltinModule("node:worker_threads");

/**
 * Splits the texts of bulk work on a second thread, while this one stores their records. It never waits for that
 * thread: what is not ready is split here, with the same result. So a thread that is slow or fails costs only time.
 */
export class Splitter {
  /** How many texts the thread has spared this one. */
  spared = 0;
  private thread: ThreadData | undefined;
  private gathered: ViewEntry[] = [];
  private readonly sent = new Map<number, ViewEntry[]>();
  private jobs = 0;
  private startsAtJob = LIMITS.splitThreadAfter / LIMITS.splitJobRecords;

  expect(entry: ViewEntry): void {
    if (this.gathered.push(entry) < LIMITS.splitJobRecords) return;
    if (++this.jobs === this.startsAtJob) this.start();
    if (this.thread) {
      this.sent.set(this.jobs, this.gathered);
      this.thread.port.postMessage([this.jobs, this.gathered] satisfies Job);
    }
    this.gathered = [];
  }

  /** By entry. Whatever else was expected is dropped. */
  split(entries: readonly ViewEntry[]): Split[] {
    const ready = new Map<ViewEntry, Split>();
    // The thread works from the first entry on, so this works from the last until they meet.
    const splits = entries.toReversed().map((entry) => {
      if (!ready.has(entry)) this.collect(ready);
      const split = ready.get(entry);
      if (split) this.spared++;
      return split ?? splitOf(entry);
    });
    if (this.thread) Atomics.store(this.thread.firstWanted, 0, this.jobs + 1);
    this.sent.clear();
    this.gathered = [];
    return splits.reverse();
  }

  private collect(ready: Map<ViewEntry, Split>): void {
    while (this.thread && this.sent.size > 0) {
      const answer: Answer | undefined = threads().receiveMessageOnPort(this.thread.port)?.message;
      if (!answer) return;
      const [job, splits] = answer;
      this.sent.get(job)?.forEach((entry, index) => void ready.set(entry, splits[index] as Split));
      this.sent.delete(job);
    }
  }

  private start(): void {
    if (process.getBuiltinModule("node:os").availableParallelism() < 2) return;
    try {
      const { MessageChannel, Worker } = threads();
      const { port1, port2 } = new MessageChannel();
      const data = { id: SPLITTER_ID, port: port2, firstWanted: new Int32Array(new SharedArrayBuffer(4)) };
      const worker = new Worker(createRequire(import.meta.url).resolve("#split-thread"), {
        workerData: data satisfies ThreadData,
        transferList: [port2],
        execArgv: [],
        resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MB },
      });
      worker.on("error", () => {}).unref();
      worker.on("exit", (code) => {
        this.thread = undefined;
        port1.close();
        // One that only went idle comes back with the next bulk work.
        if (code === 0) this.startsAtJob = this.jobs + LIMITS.splitThreadAfter / LIMITS.splitJobRecords;
      });
      this.thread = { ...data, port: port1 };
    } catch {
      // Threads may be forbidden, and a program that bundles the library lacks the script.
    }
  }
}
