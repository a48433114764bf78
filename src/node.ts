import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import type { Clock, Random } from "./clock.js";
import { systemCodeOf } from "./errors.js";
import { SqliteInviteBook } from "./fleet/invite.js";
import { Membership } from "./fleet/membership.js";
import { Rechecks } from "./guard/rechecks.js";
import { LIMITS } from "./limits.js";
import { loadOrCreateKey } from "./log/key-file.js";
import type { NodeKey } from "./log/keys.js";
import { SqliteFrames } from "./log/sqlite-frames.js";
import { SqliteLog } from "./log/sqlite-log.js";
import { foldName, isPlaceholder } from "./names.js";
import type { Caller } from "./operations/call.js";
import type { OperationName, OutputOf } from "./operations/catalog.js";
import { type Backend, dispatch } from "./operations/dispatch.js";
import type { Parts } from "./operations/parts.js";
import { MarkerView } from "./preflight/marker-view.js";
import { Embeddings } from "./recall/embeddings/embeddings.js";
import { TextIndex } from "./recall/text-index.js";
import { RecordFolder } from "./records/folder.js";
import { Records } from "./records/records.js";
import type { RecordView } from "./records/view.js";
import { Writer } from "./records/writer.js";
import { resumeFromProfile } from "./recovery/profile.js";
import { LateProposals } from "./state/late-proposals.js";
import { createHome, type Home, locateHome } from "./store/home.js";
import { refuseRelayHome } from "./store/relay-marker.js";
import { setting } from "./store/settings.js";
import { Store } from "./store/store.js";
import { MemoryChallenges } from "./sync/challenges.js";
import { pendingFor } from "./sync/freshness.js";
import type { Host } from "./sync/host.js";
import { Links } from "./sync/links.js";
import { changeRefill, noteHeard, ownGaps, refillStateOf } from "./sync/local-refill.js";
import { quorumOf, standingOf } from "./sync/quorum.js";
import { afterLoss, isListeningFor } from "./sync/refill.js";
import { Replication } from "./sync/replication.js";
import type { Transport } from "./sync/transport.js";
import { BackupJob } from "./worker/backup-job.js";
import { EmbeddingJob } from "./worker/embedding-job.js";
import { Lease, type Machine } from "./worker/lease.js";
import { SyncJob } from "./worker/sync-job.js";
import { UpkeepJob } from "./worker/upkeep-job.js";
import { Worker } from "./worker/worker.js";

/** All that a node takes from the world outside. A simulation brings its own. */
export interface Environment {
  clock: Clock;
  random: Random;
  transport: Transport;
  machine: Machine;
  /** Failures of background work, which has no caller to tell. */
  onError(error: unknown): void;
  /** Starts a process that outlives this one, and runs `finishSync` on the home. */
  syncInBackground?: ((home: Home) => Promise<void>) | undefined;
}

export interface NodeOptions extends Partial<Environment> {
  /** Default: ~/.fleetmem. */
  home?: string | undefined;
  /** A long-lived process offers to be the worker. A one-shot command does not. */
  worker?: boolean | undefined;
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
    machine: { host: hostname(), pid: process.pid, isRunning },
    onError: () => {},
    syncInBackground: async (home) => (await import("./worker/background-process.js")).startBackgroundSync(home),
  };
}

/** Told when a call starts. What it returns is given the call's result or error. */
export type CallWatcher = (name: OperationName) => (outcome: unknown) => void;

/** What a node is called until it is given a name. */
export function hostNameOf({ host }: Machine): string {
  return isPlaceholder(host) ? "node" : foldName(host).slice(0, LIMITS.nameChars / 2);
}

/** An open home. This is the one place where the parts are wired. */
export class Node implements Backend {
  readonly parts: Parts;
  private readonly lease: Lease;
  private readonly backgroundLease: Lease;
  private readonly worker: Worker;
  private readonly upkeep: UpkeepJob;
  private readonly calls = new Set<Promise<unknown>>();
  private watcher: CallWatcher | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    home: Home,
    key: NodeKey,
    private readonly environment: Environment,
  ) {
    const { clock, random, transport, machine, onError } = environment;
    const self = key.fingerprint;
    const store = new Store(home.databaseFile, clock);
    const records = new Records(store);
    const textIndex = new TextIndex(store);
    const embeddings = new Embeddings(store, records, clock);
    const views: RecordView[] = [textIndex, embeddings.queue, new MarkerView(store)];
    const folder = new RecordFolder(store, records, views);
    const frames = new SqliteFrames(store, folder, clock, random);
    const log = new SqliteLog(store, frames, self, clock, random);
    const membership = new Membership(store, frames, key, clock, random);
    const writer = new Writer(store, frames, key, clock, random, (author) => membership.authorise(author));
    const lateProposals = new LateProposals({ self, store, frames, records, writer, membership });
    frames.onFolded = (stored) => lateProposals.follow(stored);
    log.onRoster = () => membership.keepUngrantedLocal();
    const links = new Links(store, clock, random);
    this.lease = new Lease(store, clock, random, machine);
    this.backgroundLease = new Lease(store, clock, random, machine, "backgroundLease");
    const base = { clock, random, transport, key, store, frames, log, membership, links };
    log.onLoss = (seenBy) => changeRefill(base, (state, place) => afterLoss(state, place, seenBy));
    const replication = new Replication({ ...base, worker: () => this.lease.worker() });
    const hostName = hostNameOf(machine);
    const invites = new SqliteInviteBook(store);
    const rechecks = new Rechecks(
      store,
      async (options) => (await import("./operations/recheck.js")).recheck(this.parts, options),
      onError,
    );
    replication.onCaughtUp(() => rechecks.notice());
    this.parts = {
      ...base,
      rechecks,
      home,
      hostName,
      records,
      folder,
      views,
      textIndex,
      embeddings,
      writer,
      lateProposals,
      invites,
      replication,
    };
    this.upkeep = new UpkeepJob(this.parts, onError);
    replication.onCaughtUp(() => this.upkeep.nudge());
    this.worker = new Worker(
      this.lease,
      clock,
      [
        new SyncJob({ ...base, self }, replication),
        new EmbeddingJob(embeddings, clock, onError),
        this.upkeep,
        new BackupJob(this.parts, onError),
      ],
      onError,
    );
  }

  call<Name extends OperationName>(name: Name, input: unknown, caller: Caller): Promise<OutputOf<Name>> {
    const onEnd = this.watcher?.(name);
    const run = (): Promise<OutputOf<Name>> => dispatch(this.parts, name, input, caller);
    const result = this.upkeep.beforeCalls()?.then(run) ?? run();
    const settled: Promise<unknown> = result.then(
      () => this.calls.delete(settled),
      () => this.calls.delete(settled),
    );
    this.calls.add(settled);
    if (onEnd) result.then(onEnd, onEnd);
    return result;
  }

  watchCalls(watcher: CallWatcher): void {
    this.watcher = watcher;
  }

  /** Offers this process as the worker. Calling it again makes the worker look at once for new links and due work. */
  startWorker(): void {
    this.worker.start();
  }

  /** The work of the background process: syncs what a command had no time for, unless another process is doing so. */
  async finishSync(): Promise<void> {
    const { parts, backgroundLease: lease } = this;
    const renewal = new Worker(lease, parts.clock, [], this.environment.onError);
    const lastFrame = (): unknown => parts.store.values("SELECT max(seq) FROM frames").get()?.[0];
    for (let hasMore = true; hasMore && !this.lease.worker(); ) {
      if ((await lease.claim()) === false) return;
      renewal.start();
      const before = lastFrame();
      const level = await parts.replication.finish();
      await renewal.stop();
      await lease.release();
      // A command that wrote meanwhile saw the lease, and so started no process of its own.
      hasMore = lastFrame() !== before && level.some((link) => pendingFor(parts, link.fingerprint) > 0);
    }
  }

  /** What a PeerServer needs to answer for this node. */
  host(): Host {
    const { key, clock, random, log, invites, membership, store, links, replication } = this.parts;
    const { onError } = this.environment;
    return {
      key,
      clock,
      random,
      log,
      invites,
      mesh: replication.mesh,
      challenges: new MemoryChallenges(clock, random),
      roster: async () => {
        // Every request starts here, so no peer is answered from a database that is no longer the home's.
        store.requireCurrent();
        return membership.roster();
      },
      standing: async () => standingOf(store, links, key.fingerprint),
      catchUp: async (workspaces) => !quorumOf(store, links.all()) || (await replication.catchUp(workspaces)).reached,
      // A hub whose disk is full, or whose write lock is held, can still be read from.
      visited: async (peer, read, software) => {
        links.visited(peer, read, software).catch(onError);
        this.upkeep.nudge();
      },
      isLocked: () => store.isLockStuck(),
      visitors: async () => links.visitors(),
      gaps: async () => ownGaps(this.parts),
      isListeningFor: async (peer) => isListeningFor(refillStateOf(store), peer),
      heard: (peer, knewUs) => noteHeard(this.parts, peer, knewUs).catch(onError),
    };
  }

  /** Finishes the calls under way, gives unsent writes one bounded chance to leave, and closes the database. */
  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    const { store, replication } = this.parts;
    await Promise.all(this.calls);
    store.hurry();
    let isSyncLeft = false;
    try {
      await this.worker.stop();
      store.requireCurrent();
      if (this.lease.worker() === "here") await replication.flush({ onlyIfPending: true });
      await this.lease.release();
      if (!this.lease.worker()) {
        isSyncLeft = replication.wasCutShort && setting(store, "sync.background") && !this.backgroundLease.worker();
        await this.upkeep.beforeClose();
      }
    } catch (error) {
      this.environment.onError(error);
    }
    // Reads that a catch-up made due run again now. The last rounds may make more due as they end.
    await this.parts.rechecks.idle();
    await replication.close();
    await this.parts.rechecks.idle();
    this.parts.embeddings.connection.close();
    store.close();
    if (isSyncLeft) await this.environment.syncInBackground?.(this.parts.home).catch(this.environment.onError);
  }
}

export function openNode({ home: given, worker = false, ...overrides }: NodeOptions = {}): Node {
  const environment = { ...systemEnvironment(), ...overrides };
  const home = locateHome(given);
  if (!existsSync(home.databaseFile)) refuseRelayHome(home);
  createHome(home);
  const node = new Node(home, loadOrCreateKey(home.keyFile, environment.random), environment);
  resumeFromProfile(node.parts);
  if (worker) node.startWorker();
  return node;
}
