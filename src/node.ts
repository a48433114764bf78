import { existsSync } from "node:fs";
import type { Caller } from "./call/call.js";
import { dispatch } from "./call/dispatch.js";
import type { CoreParts } from "./call/parts.js";
import type { OperationName, OutputOf } from "./catalog.js";
import { type Backend, isOperationName, loadOperation, type UsedParts } from "./catalog.js";
import { type Environment, hostNameOf, systemEnvironment } from "./environment.js";
import { asFleetmemError, FleetmemError } from "./errors.js";
import { LateProposals } from "./features/documents/late-proposals.js";
import type { Extractor } from "./features/episodes/extractor/extractor.js";
import type { ExtractorParts } from "./features/episodes/extractor/parts.js";
import { ExtractionQueue } from "./features/episodes/extractor/queue.js";
import type { ReadParts } from "./features/guard/reading.js";
import type { RecheckParts } from "./features/guard/recheck.js";
import { Rechecks } from "./features/guard/rechecks.js";
import { keepProfile, resumeFromProfile } from "./features/maintenance/profile.js";
import { Embeddings } from "./features/recall/embeddings/embeddings.js";
import { TextIndex } from "./features/recall/index/text-index.js";
import { isClosed, TASK } from "./features/tasks/kinds.js";
import { loadOrCreateKey } from "./log/key-file.js";
import type { NodeKey } from "./log/keys.js";
import { SqliteFrames } from "./log/sqlite-frames.js";
import { SqliteLog } from "./log/sqlite-log.js";
import { RecordProjector } from "./records/projector.js";
import { Records } from "./records/records.js";
import type { RecordView } from "./records/view.js";
import { Writer } from "./records/writer.js";
import { SqliteInviteBook } from "./roster/invite.js";
import { Membership } from "./roster/membership.js";
import { asStorageError } from "./store/failures.js";
import { createHome, type Home, locateHome } from "./store/home.js";
import { refuseRelayHome } from "./store/relay-marker.js";
import { setting } from "./store/settings.js";
import { Store } from "./store/store.js";
import { Replication } from "./sync/client/replication.js";
import { pendingFor } from "./sync/peers/freshness.js";
import { Links } from "./sync/peers/links.js";
import { changeRefill, noteHeard, ownPendingRefill, refillStateOf } from "./sync/peers/local-refill.js";
import { isInQuorum, peerStateOf } from "./sync/peers/quorum.js";
import { afterLoss, isListeningFor } from "./sync/protocol/refill.js";
import { MemoryChallenges } from "./sync/server/challenges.js";
import type { Host } from "./sync/server/host.js";
import type { Transport } from "./sync/transports/transport.js";
import { resumeVaults } from "./sync/vaults/config.js";
import { Vaults } from "./sync/vaults/vaults.js";
import { BackupJob } from "./worker/backup-job.js";
import { EmbeddingJob } from "./worker/embedding-job.js";
import { ExtractorJob } from "./worker/extractor-job.js";
import { Lease } from "./worker/lease.js";
import { SyncJob } from "./worker/sync-job.js";
import { UpkeepJob } from "./worker/upkeep-job.js";
import { VaultJob } from "./worker/vault-job.js";
import { VoterJob } from "./worker/voter-job.js";
import { type Job, Worker } from "./worker/worker.js";
import { noteMail } from "./workflows/coordination/note-mail.js";
import { MarkerView } from "./workflows/preflight/marker-view.js";

export interface NodeOptions extends Partial<Environment> {
  /** Default: ~/.fleetmem. */
  home?: string | undefined;
  /** A long-lived process offers to be the worker. A one-shot command does not. */
  worker?: boolean | undefined;
  /** How long to wait for a locked database. */
  patienceMs?: number | undefined;
  /** Leaves all upkeep and syncing to other processes. For a hook, which someone waits for. */
  skipsUpkeep?: boolean | undefined;
  /** One more thing to do while this process is the worker. */
  extraJob?: ((node: Node) => Job) | undefined;
}

/** Told when a call starts. What it returns is given the call's result or error. */
export type CallWatcher = (name: OperationName) => (outcome: unknown) => void;

export interface NodeParts extends CoreParts, ReadParts, RecheckParts, ExtractorParts {
  embeddings: Embeddings;
  lateProposals: LateProposals;
}

function tryKeepProfile(parts: NodeParts): void {
  try {
    keepProfile(parts);
  } catch {
    // The call itself has succeeded. The worker, or the next process to close the node, tries again and reports it.
  }
}

/** An open home. This is the one place where the parts are wired. */
export class Node implements Backend {
  readonly parts: NodeParts;
  private readonly lease: Lease;
  private readonly backgroundLease: Lease;
  private readonly extractorLease: Lease;
  private readonly worker: Worker;
  private readonly upkeep: UpkeepJob;
  private readonly voterJob: VoterJob;
  private readonly extractorJob: ExtractorJob;
  private readonly calls = new Set<Promise<unknown>>();
  private watcher: CallWatcher | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    home: Home,
    key: NodeKey,
    private readonly environment: Environment & Pick<NodeOptions, "patienceMs" | "skipsUpkeep" | "extraJob">,
  ) {
    const { clock, random, machine, onError } = environment;
    const self = key.fingerprint;
    const store = new Store(home.databaseFile, clock, environment.patienceMs);
    const transport: Transport = {
      connect: (target, signal) =>
        environment.transport.connect({ ...target, caFile: setting(store, "sync.ca") }, signal),
    };
    const records = new Records(store);
    const embeddings = new Embeddings(store, records, clock);
    const views: RecordView[] = [new TextIndex(store), embeddings.queue, new MarkerView(store)];
    const projector = new RecordProjector(store, records, views);
    const frames = new SqliteFrames(store, projector, clock, random);
    const log = new SqliteLog(store, frames, self, clock, random);
    const membership = new Membership(store, frames, key, clock, random);
    const writer = new Writer(store, frames, key, clock, random, (author) => membership.authorise(author));
    const lateProposals = new LateProposals({ self, store, frames, records, writer, membership });
    frames.onFolded = (stored) => {
      lateProposals.follow(stored);
      if (!store.db.memory) noteMail(home, stored);
    };
    log.onRoster = () => membership.keepUngrantedLocal();
    const links = new Links(store, clock, random);
    this.lease = new Lease(store, clock, random, machine);
    this.backgroundLease = new Lease(store, clock, random, machine, "backgroundLease");
    this.extractorLease = new Lease(store, clock, random, machine, "extractorLease");
    const base = { clock, random, transport, key, store, frames, log, membership, links };
    log.onLoss = (seenBy) => changeRefill(base, (state, topology) => afterLoss(state, topology, seenBy));
    const hostName = hostNameOf(machine);
    const worker = (): ReturnType<Lease["worker"]> => this.lease.worker();
    const vaults = new Vaults({ ...base, home, hostName, worker, openFiles: environment.openFiles });
    const replication = new Replication({ ...base, vaults, worker });
    const invites = new SqliteInviteBook(store);
    const rechecks = new Rechecks(
      store,
      async (options) => (await import("./features/guard/recheck.js")).recheck(this.parts, options),
      onError,
    );
    replication.onCaughtUp(() => rechecks.notice());
    let voting: ReturnType<CoreParts["voting"]> | undefined;
    const loadVoting = async (): ReturnType<CoreParts["voting"]> =>
      (await import("./sync/voting/home-voting.js")).homeVoting(this.parts, (workspace, task) =>
        isClosed(records.find(workspace, task, TASK)),
      );
    const extractionQueue = new ExtractionQueue(store, clock);
    let extractor: Promise<Extractor> | undefined;
    const loadExtractor = async (): Promise<Extractor> => {
      const loaded = await import("./features/episodes/extractor/extractor.js");
      return new loaded.Extractor(this.parts, extractionQueue, this.extractorLease, onError);
    };
    this.parts = {
      ...base,
      voting: () => (voting ??= loadVoting()),
      extractionQueue,
      extractor: () => (extractor ??= loadExtractor()),
      waits: { isEnded: false, wakers: new Set() },
      rechecks,
      home,
      hostName,
      machine,
      records,
      projector,
      views,
      embeddings,
      writer,
      lateProposals,
      invites,
      replication,
      vaults,
      absentOwnersIn: async (...args) =>
        (await import("./features/documents/absent-owners.js")).absentOwnersIn(this.parts, ...args),
      operationNamed: async (name) => (isOperationName(name) ? loadOperation(name) : undefined),
    };
    this.upkeep = new UpkeepJob(this.parts, onError);
    replication.onCaughtUp(() => this.upkeep.nudge());
    this.voterJob = new VoterJob(this.parts, onError);
    replication.onCaughtUp(() => this.voterJob.nudge());
    this.extractorJob = new ExtractorJob(this.parts, async () => (await extractor)?.stop(), onError);
    this.worker = new Worker(
      this.lease,
      clock,
      [
        new SyncJob({ ...base, self }, replication),
        new VaultJob(this.parts, onError),
        new EmbeddingJob(embeddings, clock, onError),
        this.extractorJob,
        this.upkeep,
        this.voterJob,
        new BackupJob(this.parts, onError),
        ...(environment.extraJob ? [environment.extraJob(this)] : []),
      ],
      onError,
    );
  }

  call<Name extends OperationName>(name: Name, input: unknown, caller: Caller): Promise<OutputOf<Name>> {
    const onEnd = this.watcher?.(name);
    const result = this.callUnwatched(name, input, caller);
    if (onEnd) result.then(onEnd, onEnd);
    return result;
  }

  /** For a call that is made on behalf of another process, and so is not in this one's metrics. */
  callUnwatched<Name extends OperationName>(name: Name, input: unknown, caller: Caller): Promise<OutputOf<Name>> {
    const run = (): Promise<OutputOf<Name>> => this.run(name, input, caller);
    const result = (this.environment.skipsUpkeep ? undefined : this.upkeep.beforeCalls())?.then(run) ?? run();
    const settled: Promise<unknown> = result.then(
      () => this.calls.delete(settled),
      () => this.calls.delete(settled),
    );
    this.calls.add(settled);
    return result;
  }

  private async run<Name extends OperationName>(name: Name, input: unknown, caller: Caller): Promise<OutputOf<Name>> {
    const { parts } = this;
    try {
      if (!parts.store.db.open) throw new FleetmemError("invalid_input", "This node was closed.", "Open it again.");
      const operation = await loadOperation(name);
      const result = await dispatch(parts satisfies UsedParts, name, operation, input, caller);
      if (operation.access === "admin") tryKeepProfile(parts);
      return result as OutputOf<Name>;
    } catch (error) {
      throw asFleetmemError(asStorageError(error, parts.store.file));
    }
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
      const [inSync, synced] = await Promise.all([parts.replication.finish(), parts.vaults.syncAll({})]);
      await renewal.stop();
      await lease.release();
      // A command that wrote meanwhile saw the lease, and so started no process of its own.
      const isVaultBehind = synced.some(({ error }) => !error) && parts.vaults.withUnsent().length > 0;
      hasMore =
        lastFrame() !== before && (isVaultBehind || inSync.some((link) => pendingFor(parts, link.fingerprint) > 0));
    }
  }

  /** The rest of that process's work: the extractor's queue, and then the sync of any facts. */
  async finishExtraction(): Promise<void> {
    if ((await this.extractorJob.finish(() => this.lease.worker() !== undefined)) > 0) await this.finishSync();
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
      peerState: async () => peerStateOf(store, links, key.fingerprint),
      catchUp: async (workspaces) => !isInQuorum(store) || (await replication.catchUp(workspaces)).reached,
      vote: async (...request) => (await this.parts.voting()).answer(...request),
      isLocked: () => store.isLockStuck(),
      activity: {
        // A hub whose disk is full, or whose write lock is held, can still be read from.
        note: async (peer, read, software) => {
          links.visited(peer, read, software).catch(onError);
          this.upkeep.nudge();
        },
        visitors: async () => links.visitors(),
      },
      refill: {
        pending: async () => ownPendingRefill(this.parts),
        isListeningFor: async (peer) => isListeningFor(refillStateOf(store), peer),
        heard: (peer, knewUs) => noteHeard(this.parts, peer, knewUs).catch(onError),
      },
    };
  }

  /** Makes each `wait` return, now and from now on. */
  endWaits(): void {
    this.parts.waits.isEnded = true;
    for (const wake of this.parts.waits.wakers) wake();
  }

  /** Finishes the calls under way, gives unsent writes one bounded chance to leave, and closes the database. */
  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    const { store, replication, vaults } = this.parts;
    this.endWaits();
    await Promise.all(this.calls);
    store.hurry();
    let isWorkLeft = false;
    try {
      await this.worker.stop();
      await this.extractorJob.stop();
      store.requireCurrent();
      const answersForQueue = this.parts.extractionQueue.hasAdded || this.lease.worker() === "here";
      if (this.lease.worker() === "here") await replication.flush({ onlyIfPending: true });
      await this.lease.release();
      if (!this.lease.worker()) {
        const { skipsUpkeep } = this.environment;
        // A hook's episode is the last write of a day, and must not wait here while its owner is at another machine.
        const isUnfinished = skipsUpkeep
          ? vaults.withUnsent().some(({ state }) => !state.error)
          : replication.poller.wasCutShort || vaults.wasCutShort;
        const isSyncLeft = isUnfinished && !this.backgroundLease.worker();
        const isExtractionLeft = answersForQueue && this.extractorJob.isDue() && !this.extractorLease.worker();
        isWorkLeft = (isSyncLeft || isExtractionLeft) && setting(store, "sync.background");
        if (!skipsUpkeep) await this.upkeep.beforeClose();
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
    if (isWorkLeft) await this.environment.syncInBackground?.(this.parts.home).catch(this.environment.onError);
  }
}

export function openNode({ home: given, worker = false, ...overrides }: NodeOptions = {}): Node {
  const environment = { ...systemEnvironment(), ...overrides };
  const home = locateHome(given);
  if (!existsSync(home.databaseFile)) refuseRelayHome(home);
  createHome(home);
  const node = new Node(home, loadOrCreateKey(home.keyFile, environment.random), environment);
  resumeFromProfile(node.parts);
  resumeVaults(node.parts);
  if (worker) node.startWorker();
  return node;
}
