import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Clock, Machine, Random } from "./clock.js";
import { systemCodeOf } from "./errors.js";
import { LIMITS } from "./limits.js";
import { foldName, isPlaceholder } from "./names.js";
import type { Home } from "./store/home.js";
import type { Transport } from "./sync/transports/transport.js";
import { type FileStoreOpener, isBucket } from "./sync/vaults/stores/file-store.js";

/** All that a node takes from the world outside. A simulation brings its own. */
export interface Environment {
  clock: Clock;
  random: Random;
  transport: Transport;
  /** Opens the place where a vault is kept. */
  openFiles: FileStoreOpener;
  machine: Machine;
  /** Failures of background work, which has no caller to tell. */
  onError(error: unknown): void;
  /** Starts a process that outlives this one, and runs `finishSync` and `finishExtraction` on the home. */
  syncInBackground?: ((home: Home) => Promise<void>) | undefined;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delayMs, task, options) {
    if (delayMs <= 0) {
      const immediate = setImmediate(task);
      return () => clearImmediate(immediate);
    }
    const timer = setTimeout(task, delayMs);
    if (options?.background) timer.unref();
    return () => clearTimeout(timer);
  },
};

const POOL_BYTES = 4096;

let pool = Buffer.alloc(0);

/** A call to the system's generator costs as much for 16 bytes as for 4,096, and every write needs two. */
function pooledRandom(length: number): Buffer {
  if (length > pool.length) pool = randomBytes(Math.max(length, POOL_BYTES));
  const taken = pool.subarray(0, length);
  pool = pool.subarray(length);
  return taken;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCodeOf(error) === "EPERM";
  }
}

export function systemEnvironment(): Environment {
  return {
    clock: systemClock,
    random: pooledRandom,
    // A node with no links never loads TLS or HTTP.
    transport: {
      connect: async (...args) => (await import("./sync/transports/dial.js")).socketTransport.connect(...args),
    },
    openFiles: async ({ location, bucket = {} }, signal) =>
      isBucket(location)
        ? new (await import("./sync/vaults/stores/bucket.js")).BucketStore(location, bucket, process.env, signal)
        : new (await import("./sync/vaults/stores/folder.js")).FolderStore(location, signal),
    machine: { host: hostname(), pid: process.pid, isRunning },
    onError: () => {},
    syncInBackground: async (home) => (await import("./worker/background-process.js")).startBackgroundSync(home),
  };
}

/** What a node is called until it is given a name. */
export function hostNameOf({ host }: Machine): string {
  return isPlaceholder(host) ? "node" : foldName(host).slice(0, LIMITS.nameChars / 2);
}
