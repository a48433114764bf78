export type Cancel = () => void;

/** Time is an argument everywhere below node.ts, so that a simulation can own it. */
export interface Clock {
  /** Wall time in milliseconds since the epoch. It may jump either way. */
  now(): number;
  /** Runs `task` after a delay; 0 means once pending I/O is handled. A background timer lets the process exit. */
  after(delayMs: number, task: () => void, options?: { background: boolean }): Cancel;
}

/** A source of random bytes, injected for the same reason. */
export type Random = (length: number) => Buffer;

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** The same, without keeping the process alive. */
export function sleepInBackground(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve, { background: true }));
}

/** The result of `work`, or undefined if it takes longer than `timeoutMs`. The work itself goes on. */
export function within<T>(clock: Clock, timeoutMs: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(timeoutMs, () => resolve(undefined));
    work.then(resolve, reject).finally(cancel);
  });
}

/** Between half of `delayMs` and all of it, so that nodes which failed together do not return together. */
export function jittered(random: Random, delayMs: number): number {
  return Math.round(delayMs * (0.5 + random(1).readUInt8() / 510));
}

export function isoTime(epochMs: number): string {
  return new Date(epochMs).toISOString();
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Sockets to peers never keep the process alive, so a caller that waits on one without a deadline must. */
export function keepAlive<T>(clock: Clock, work: Promise<T>): Promise<T> {
  return work.finally(clock.after(LONGEST_TIMER_MS, () => {}));
}

export interface Machine {
  host: string;
  pid: number;
  isRunning(pid: number): boolean;
}
