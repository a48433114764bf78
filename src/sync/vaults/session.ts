import type { Clock, Random } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import type { NodeKey } from "../../log/keys.js";
import type { SqliteFrames } from "../../log/sqlite-frames.js";
import { type ConfigParts, readConfigs, type VaultConfig } from "./config.js";
import { Inventory } from "./inventory.js";
import { VaultKey } from "./key.js";
import { stateOf, type Vault } from "./state.js";
import type { FileStore, FileStoreOpener } from "./stores/file-store.js";

export interface SessionParts extends ConfigParts {
  clock: Clock;
  random: Random;
  key: NodeKey;
  hostName: string;
  frames: SqliteFrames;
  openFiles: FileStoreOpener;
}

/** What one sync with one vault works with. */
export class VaultSession {
  readonly key: VaultKey;
  readonly inventory: Inventory;
  /** Frames that were new to the vault, and to this node. */
  pushed = 0;
  pulled = 0;

  private constructor(
    readonly parts: SessionParts,
    readonly vault: Vault,
    readonly config: VaultConfig,
    readonly files: FileStore,
    readonly signal: AbortSignal,
  ) {
    this.key = VaultKey.fromToken(config.token);
    this.inventory = new Inventory(parts.store, vault.ref);
  }

  static async open(parts: SessionParts, vault: Vault, signal: AbortSignal): Promise<VaultSession> {
    const config = configOf(parts, vault);
    return new VaultSession(parts, vault, config, await parts.openFiles(config, signal), signal);
  }

  /** Every change goes through here, so that none outlives the vault's removal by another process. */
  write<Result>(work: (nowMs: number) => Result): Promise<Result> {
    const { store, clock } = this.parts;
    return store.writeAsync(() => {
      this.requireCurrent();
      return work(clock.now());
    });
  }

  requireCurrent(): void {
    this.signal.throwIfAborted();
    if (stateOf(this.parts.store, this.vault)) return;
    throw new FleetmemError(
      "not_found",
      `The vault ${this.vault.location} was removed meanwhile.`,
      "Run the command again.",
    );
  }
}

export function configOf({ home }: Pick<ConfigParts, "home">, { id, location }: Vault): VaultConfig {
  const config = readConfigs(home).find((one) => one.id === id);
  if (config) return config;
  const hint = "Run `fleetmem vault join` with its token, or `fleetmem vault remove`.";
  throw new FleetmemError("storage_failed", `This home has lost the key of the vault ${location}.`, hint, {
    reason: "key",
  });
}
