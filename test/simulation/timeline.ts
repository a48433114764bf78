import { setImmediate } from "node:timers/promises";

/** Simulated time. It moves only from one event to the next, once all promises have settled. */
export class Timeline {
  nowMs = 0;
  /** Latest first, so that the next event is popped off the end. */
  private events: { atMs: number; task: (() => void) | undefined }[] = [];

  after(delayMs: number, task: () => void) {
    const event: (typeof this.events)[number] = { atMs: this.nowMs + delayMs, task };
    this.events.splice(this.events.findLastIndex((other) => other.atMs > event.atMs) + 1, 0, event);
    return () => {
      event.task = undefined;
    };
  }

  sleep(delayMs: number) {
    return new Promise<void>((resolve) => this.after(delayMs, resolve));
  }

  /** Runs events until `work` has settled. */
  async run<T>(work: Promise<T>, limitMs: number) {
    let isSettled = false;
    const settle = () => {
      isSettled = true;
    };
    work.then(settle, settle);
    await setImmediate();
    while (!isSettled) {
      const event = this.events.pop();
      if (!event || this.nowMs > limitMs) throw new Error("a call never ended");
      if (!event.task) continue;
      this.nowMs = event.atMs;
      event.task();
      await setImmediate();
    }
    return work;
  }
}
