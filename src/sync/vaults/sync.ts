import { asFleetmemError, type FleetmemError } from "../../errors.js";
import { asStorageError } from "../../store/failures.js";
import { type PullOptions, pull } from "./pull.js";
import { pushUnsent } from "./push.js";
import { type SessionParts, VaultSession } from "./session.js";
import { changeState, stateOf, type Vault } from "./state.js";
import { deleteSpent, merge, refill, review } from "./tidy.js";

export interface SyncOptions extends PullOptions {
  /** Leaves writing to the worker, which gathers it. */
  readsOnly?: boolean | undefined;
}

export interface Synced {
  pushed: number;
  pulled: number;
  /** Whether all that the vault had was read, even if writing then failed. */
  isPulled: boolean;
  error?: FleetmemError | undefined;
}

/** Sending comes before deleting, and neither waits for the other to work: a full disk needs the deletes. */
async function tidy(session: VaultSession, { anew = false }: SyncOptions): Promise<void> {
  const { parts, vault } = session;
  const { store } = parts;
  const purges = await review(session);
  try {
    await pushUnsent(session);
    await refill(session, anew);
    await merge(session);
  } finally {
    await deleteSpent(session);
  }
  if (stateOf(store, vault)?.purgesSynced === purges) return;
  await store.writeNote(() => changeState(store, vault, (state) => Object.assign(state, { purgesSynced: purges })));
}

/** One sync with one vault. It never rejects: a failure is in the result, and in the vault's state. */
export async function syncVault(
  parts: SessionParts,
  vault: Vault,
  options: SyncOptions,
  signal: AbortSignal,
): Promise<Synced> {
  const { store, clock } = parts;
  let session: VaultSession | undefined;
  let isPulled = false;
  let error: FleetmemError | undefined;
  try {
    session = await VaultSession.open(parts, vault, signal);
    await pull(session, options);
    isPulled = true;
    if (!options.readsOnly) await tidy(session, options);
  } catch (thrown) {
    error = asFleetmemError(asStorageError(thrown, store.file));
  }
  const note = async (): Promise<unknown> => {
    const before = stateOf(store, vault)?.error;
    // A reading says nothing of a failure to write.
    if (!error && (!before || (options.readsOnly && before.code !== "peer_unreachable"))) return undefined;
    // Another process may have other credentials, so only an outage makes them all back off.
    const failure = { error: error?.toJSON(), failedAt: error?.code === "peer_unreachable" ? clock.now() : undefined };
    return store.writeNote(() => changeState(store, vault, (state) => Object.assign(state, failure)));
  };
  if (!signal.aborted) await note().catch(() => {});
  return { pushed: session?.pushed ?? 0, pulled: session?.pulled ?? 0, isPulled, error };
}
