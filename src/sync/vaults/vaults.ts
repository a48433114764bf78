import { setMaxListeners } from "node:events";
import { keepAlive, within } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Workspace } from "../../names.js";
import { unsentTo } from "./lag.js";
import type { SessionParts } from "./session.js";
import { allVaults, type Vault, vaultsOf } from "./state.js";
import { isBucket } from "./stores/file-store.js";
import type { Synced, SyncOptions } from "./sync.js";

export interface VaultsParts extends SessionParts {
  /** Which process holds the worker's lease, if a live one does. */
  worker(): "here" | "elsewhere" | undefined;
}

interface Queue {
  /** Ends after every sync that has been asked for. */
  last: Promise<unknown>;
  /** The syncs that have not begun, by their options. Callers share them. */
  waiting: Map<string, Promise<Synced>>;
  /** When the one under way began. */
  startedAt: number | undefined;
}

/** When this node syncs with its vaults, and how long a caller waits for it. The code that syncs is loaded on first use. */
export class Vaults {
  /** A caller's time ran out while a sync was under way. */
  wasCutShort = false;
  /** Called after each sync that has read all that its vault had. */
  onCaughtUp: () => void = () => {};
  private readonly queues = new Map<string, Queue>();
  private closing: AbortController | undefined;

  constructor(readonly parts: VaultsParts) {}

  /** Aborted when the node closes. */
  get signal(): AbortSignal {
    this.closing ??= new AbortController();
    setMaxListeners(0, this.closing.signal);
    return this.closing.signal;
  }

  all(): Vault[] {
    return allVaults(this.parts.store);
  }

  of(...workspaces: readonly Workspace[]): Vault[] {
    return vaultsOf(this.parts.store, workspaces);
  }

  /** A sync that begins after this call. Those of one vault run one at a time. */
  sync(vault: Vault, options: SyncOptions = {}): Promise<Synced> {
    const queue: Queue = this.queues.get(vault.id) ?? {
      last: Promise.resolve(),
      waiting: new Map(),
      startedAt: undefined,
    };
    this.queues.set(vault.id, queue);
    const kind = JSON.stringify(options);
    const run = async (): Promise<Synced> => {
      const { syncVault } = await import("./sync.js");
      queue.waiting.delete(kind);
      queue.startedAt = this.parts.clock.now();
      const synced = await syncVault(this.parts, vault, options, this.signal);
      queue.startedAt = undefined;
      if (synced.isPulled && !this.signal.aborted) this.onCaughtUp();
      return synced;
    };
    const shared = queue.waiting.get(kind);
    if (shared) return shared;
    const result = queue.last.then(run);
    queue.waiting.set(kind, result);
    queue.last = result.catch(() => {});
    return result;
  }

  /** For as long as it takes. */
  syncAll(options: SyncOptions = { retries: true }): Promise<Synced[]> {
    const all = this.all().map((vault) => this.sync(vault, options));
    return all.length > 0 ? keepAlive(this.parts.clock, Promise.all(all)) : Promise.all(all);
  }

  /** Beside a worker, it only looks into a folder, which costs little, and only if the worker has not just done so. */
  beforeRead(vaults: readonly Vault[]): Promise<void> {
    const worker = this.parts.worker();
    if (!worker) return this.oneShot(vaults);
    const isDue = (vault: Vault): boolean =>
      isBucket(vault.location)
        ? worker === "here" && !this.hasSyncedWithin(vault, 2 * LIMITS.bucketPollMs)
        : !this.hasSyncedWithin(vault, LIMITS.vaultCurrentMs);
    return this.oneShot(vaults.filter(isDue), { readsOnly: true });
  }

  /** A bucket that is passed over for now is left to the background process. */
  afterWrite(vaults: readonly Vault[]): Promise<void> {
    this.wasCutShort ||= vaults.some((vault) => this.isBackingOff(vault));
    return this.oneShot(vaults);
  }

  withUnsent(): Vault[] {
    return this.all().filter((vault) => unsentTo(this.parts, vault) > 0);
  }

  /** For a fresh read. Returns why it could not, if so. */
  async catchUp(vaults: readonly Vault[]): Promise<FleetmemError | undefined> {
    const options = { readsOnly: this.parts.worker() !== undefined };
    const one = async (vault: Vault): Promise<FleetmemError | undefined> => {
      const synced = await within(this.parts.clock, LIMITS.longestDeadlineMs, this.sync(vault, options));
      this.wasCutShort ||= !synced;
      if (synced) return synced.isPulled ? undefined : synced.error;
      return new FleetmemError(
        "peer_unreachable",
        `The vault ${vault.location} was not read in time.`,
        "Run `fleetmem sync`.",
      );
    };
    return (await Promise.all(vaults.map(one))).find(Boolean);
  }

  /** One bounded sync with each. It passes over a bucket that has just failed, and a vault whose sync is a long one. */
  async oneShot(vaults: readonly Vault[], options: SyncOptions = {}): Promise<void> {
    const { clock } = this.parts;
    const isBusy = ({ id }: Vault): boolean =>
      clock.now() - (this.queues.get(id)?.startedAt ?? Infinity) >= LIMITS.oneShotMs;
    const syncs = vaults
      .filter((vault) => !this.isBackingOff(vault))
      .map((vault) => {
        const [wasBusy, synced] = [isBusy(vault), this.sync(vault, options)];
        this.wasCutShort ||= wasBusy;
        return wasBusy ? undefined : synced;
      });
    if (syncs.length > 0 && !(await within(clock, LIMITS.oneShotMs, Promise.all(syncs)))) this.wasCutShort = true;
  }

  isBackingOff({ location, state: { failedAt = -Infinity } }: Vault): boolean {
    return isBucket(location) && Math.abs(this.parts.clock.now() - failedAt) < LIMITS.bucketPollMs;
  }

  hasSyncedWithin({ state: { lastSyncAt = -Infinity } }: Vault, ms: number): boolean {
    return Math.abs(this.parts.clock.now() - lastSyncAt) < ms;
  }

  /** A disk that hangs is not waited for. */
  async close(): Promise<void> {
    if (this.queues.size === 0) return;
    void this.signal;
    this.closing?.abort();
    await within(this.parts.clock, LIMITS.oneShotMs, Promise.all([...this.queues.values()].map(({ last }) => last)));
  }
}
