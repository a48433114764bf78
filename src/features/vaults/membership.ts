// Entering a vault: making one, joining one, and the rule that a workspace syncs in one way only.
import type { Uses } from "../../call/parts.js";
import { keepAlive } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { isSystemLog, type Workspace, workspaceName } from "../../names.js";
import { changeConfigs, readConfigs, type VaultConfig } from "../../sync/vaults/config.js";
import { Inventory, type Problem } from "../../sync/vaults/inventory.js";
import { anySegmentIdIn, SEGMENT_SUFFIX, VaultKey } from "../../sync/vaults/key.js";
import { listSegments, readSegments } from "../../sync/vaults/reading.js";
import type { Segment } from "../../sync/vaults/segment.js";
import type { Vault } from "../../sync/vaults/state.js";
import type { FileStore, Place } from "../../sync/vaults/stores/file-store.js";
import type { Synced } from "../../sync/vaults/sync.js";
import { shellWord } from "../../text.js";
import { FILE_PROBLEMS } from "./report.js";

export type VaultParts = Uses<"clock" | "home" | "key" | "membership" | "random" | "replication" | "store" | "vaults">;

export interface Entered {
  vault: Vault;
  synced: Synced;
}

/** `leaving` are the ids of the vaults whose place the new one takes. */
function requireFree(
  { membership, vaults }: VaultParts,
  { location, workspaces }: VaultConfig,
  leaving: string[],
): void {
  const others = vaults.all().filter(({ id }) => !leaving.includes(id));
  for (const other of others) {
    const shared = other.workspaces.find((name) => workspaces.includes(name));
    if (!shared && other.location !== location) continue;
    const message = shared
      ? `The workspace "${shared}" already syncs through the vault ${other.location}.`
      : `This node is in another vault at ${location}.`;
    throw new FleetmemError(
      "invalid_input",
      message,
      `First run \`fleetmem vault remove ${shellWord(other.location)}\`.`,
    );
  }
  const inFleet = workspaces.find((name) => membership.isInFleet(name));
  if (inFleet) {
    throw new FleetmemError(
      "forbidden",
      `The fleet already shares the workspace "${inFleet}", and a workspace syncs through the fleet or one vault, never both.`,
      `Use another workspace, or first take this one out of the fleet on this node with \`fleetmem workspace set ${shellWord(inFleet)} --local\`.`,
    );
  }
  if (others.length >= LIMITS.vaults)
    throw new FleetmemError(
      "too_large",
      `A node can be in ${LIMITS.vaults} vaults at most.`,
      "One vault can hold many workspaces.",
    );
}

async function enter(parts: VaultParts, config: VaultConfig, leaving: string[], isNew: boolean): Promise<Entered> {
  const { store, vaults, clock } = parts;
  store.write(() => {
    requireFree(parts, config, leaving);
    changeConfigs(parts, leaving, config);
  });
  const current = (): Vault => vaults.all().find(({ id }) => id === config.id) as Vault;
  const synced = await keepAlive(clock, vaults.sync(current(), { isNew, retries: true }));
  return { vault: current(), synced };
}

async function hasAnyVault(files: FileStore): Promise<boolean> {
  const isSegment = (name: string): boolean => name.includes(SEGMENT_SUFFIX) && anySegmentIdIn(name) !== undefined;
  return (await files.list(isSegment)).files.some(({ role }) => role !== "draft");
}

/** A new key and a new vault. If nothing can be written there, the node is left as it was. */
export async function createVault(
  parts: VaultParts,
  place: Place,
  workspaces: Workspace[],
  old?: Vault,
): Promise<Entered & { token: string }> {
  const { vaults, membership, store, home } = parts;
  const key = VaultKey.generate(parts.random);
  const config = { id: key.id, ...place, token: key.token(), workspaces, predecessor: old?.id };
  const leaving = old ? [old.id] : [];
  requireFree(parts, config, leaving);
  const files = await vaults.parts.openFiles(place, vaults.signal);
  await files.prepare();
  if (await hasAnyVault(files)) {
    const hint = "Join it with `fleetmem vault join LOCATION TOKEN`, or name an empty folder or another prefix.";
    throw new FleetmemError("invalid_input", `There is a vault at ${place.location} already.`, hint);
  }
  const before = readConfigs(home).find(({ id }) => id === old?.id);
  const shared = workspaces.filter((name) => membership.whyLocal(name) === null);
  const entered = await enter(parts, config, leaving, true);
  const { error } = entered.synced;
  if (!error || new Inventory(store, entered.vault.ref).segments().length > 0)
    return { ...entered, token: config.token };
  changeConfigs(parts, [key.id], before);
  for (const name of shared) membership.keepShared(name);
  throw error;
}

/** Any one segment says what the vault holds. */
async function anySegment(files: FileStore, key: VaultKey, location: string): Promise<Segment> {
  const listed = (await listSegments(files, key)).files.sort((a, b) => a.size - b.size);
  let problem: Problem | undefined;
  for await (const { found } of readSegments(files, key, listed)) {
    if (typeof found === "object") return found;
    problem ??= found;
  }
  if (problem) {
    const [cause, hint] = FILE_PROBLEMS[problem];
    const wait = problem === "damaged" ? "Let it finish copying, then join again." : hint;
    throw new FleetmemError(
      "peer_unreachable",
      `No file of the vault ${location} can be read yet: one ${cause}.`,
      wait,
    );
  }
  if (await hasAnyVault(files)) {
    const hint = "Get the right one with `fleetmem vault token LOCATION`, on a machine that is in the vault.";
    throw new FleetmemError("unauthenticated", `That token is not the key of the vault at ${location}.`, hint);
  }
  const hint = "Check the location. If the vault is new, wait until its files have been copied here.";
  throw new FleetmemError("not_found", `There is no vault at ${location}.`, hint);
}

/** Joining again mends a vault's settings, or follows it to a new location. Joining a rotated vault leaves the old one. */
export async function joinVault(parts: VaultParts, place: Place, key: VaultKey): Promise<Entered> {
  const { vaults, membership } = parts;
  const files = await vaults.parts.openFiles(place, vaults.signal);
  const { workspaces, predecessor } = await anySegment(files, key, place.location);
  const names = workspaces.map(({ name }) => name);
  if (names.length > LIMITS.vaultWorkspaces || names.some((name) => isSystemLog(name) || workspaceName(name) !== name))
    throw new FleetmemError(
      "verify_failed",
      `The vault ${place.location} names workspaces that cannot be.`,
      "Do not use it.",
    );
  const config = { id: key.id, ...place, token: key.token(), workspaces: [...new Set(names)], predecessor };
  const entered = await enter(parts, config, [key.id, predecessor ?? []].flat(), false);
  for (const { name, isPersonal } of workspaces) if (isPersonal) membership.keepPersonal(name);
  return entered;
}
