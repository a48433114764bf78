import * as z from "zod";
import { Call, requireNetwork } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import { keepAlive } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { changeConfigs } from "../../sync/vaults/config.js";
import { VaultKey } from "../../sync/vaults/key.js";
import { configOf } from "../../sync/vaults/session.js";
import type { Vault } from "../../sync/vaults/state.js";
import { ensureNodePolicy } from "../guard/policies.js";
import type { PurgeParts } from "../maintenance/purge.js";
import { tryFinishPurges } from "../maintenance/purging.js";
import { placeAt, requireVault } from "./location.js";
import { createVault, type Entered, joinVault, type VaultParts } from "./membership.js";
import { reportVault, vaultReportSchema } from "./report.js";

const location = z.string().max(LIMITS.vaultLocationChars).describe("A folder, or s3://BUCKET/PREFIX");

const enteredShape = () => ({
  location: z.string(),
  workspaces: z.array(z.string()),
  pushed: z.number(),
  pulled: z.number(),
  warnings: z.array(z.string()).describe("What kept the first sync from being complete"),
});
const createdSchema = () =>
  z.object({ token: z.string().describe("The vault's key. Keep it secret"), ...enteredShape() });

/** As a node that joins a fleet does, it gets a policy with which it works offline. */
function finishEntry(parts: VaultParts, { vault, synced: { pushed, pulled, error } }: Entered) {
  ensureNodePolicy(parts.store);
  const problems = [...(error ? [error] : []), ...reportVault(parts, vault).problems];
  const warnings = problems.map(({ message, hint }) => `${message} ${hint}`);
  return { location: vault.location, workspaces: vault.workspaces.map(String), pushed, pulled, warnings };
}

/** The fleet may share a workspace, and this node not have heard yet. */
async function beforeEntering(call: Call<VaultParts>): Promise<void> {
  requireNetwork(call, "Entering a vault");
  await call.parts.replication.exchangeWithLinks();
}

/** A last sync, and what the vault is left with or without. */
async function beforeLeaving({ parts, caller }: Call<VaultParts>, vault: Vault): Promise<string[]> {
  const { error } = caller.local ? { error: undefined } : await keepAlive(parts.clock, parts.vaults.sync(vault));
  const { pending, purgePending } = reportVault(parts, requireVault(parts.vaults.all(), vault.location));
  return [
    error && `The last sync failed. ${error.message}`,
    pending > 0 && `${vault.location} lacks ${pending} of this node's writes.`,
    purgePending && `The files at ${vault.location} still hold purged text.`,
  ].filter((warning) => typeof warning === "string");
}

export const vaultCreate = operation({
  summary: "Make an encrypted vault for some workspaces, in a folder or a bucket",
  access: "admin",
  input: z.strictObject({
    location,
    workspaces: fields.names(LIMITS.vaultWorkspaces, LIMITS.nameChars).optional().describe("Default: the caller's"),
  }),
  output: createdSchema,
  async run(call: Call<VaultParts>, input) {
    const { parts, caller } = call;
    const typed = input.workspaces?.length ? input.workspaces : [caller.workspace];
    const workspaces = [...new Set(typed.map((workspace) => new Call(parts, { ...caller, workspace }).workspace()))];
    const place = await placeAt(parts.home, input.location);
    await beforeEntering(call);
    const created = await createVault(parts, place, workspaces);
    return { token: created.token, ...finishEntry(parts, created) };
  },
});

export const vaultJoin = operation({
  summary: "Join a vault with its token, keeping this node's data",
  access: "admin",
  input: z.strictObject({ location, token: z.string().max(LIMITS.keyChars) }),
  output: () => z.object(enteredShape()),
  async run(call: Call<VaultParts & PurgeParts>, input) {
    const { parts } = call;
    const [place, key] = [await placeAt(parts.home, input.location), VaultKey.fromToken(input.token)];
    await beforeEntering(call);
    const joined = await joinVault(parts, place, key);
    await tryFinishPurges(parts);
    return finishEntry(parts, joined);
  },
});

export const vaultList = operation({
  summary: "List the vaults that this node is in",
  access: "admin",
  input: z.strictObject({}),
  output: () => z.object({ results: z.array(vaultReportSchema()) }),
  run: ({ parts }: Call<VaultParts>) => ({ results: parts.vaults.all().map((vault) => reportVault(parts, vault)) }),
});

export const vaultToken = operation({
  summary: "Show a vault's token, with which another machine joins it",
  access: "admin",
  input: z.strictObject({ location }),
  output: () => z.object({ token: z.string() }),
  run: ({ parts }: Call<VaultParts>, input) => ({
    token: configOf(parts, requireVault(parts.vaults.all(), input.location)).token,
  }),
});

export const vaultRemove = operation({
  summary: "Stop syncing with a vault, and forget its key. Its files and this node's records stay",
  access: "admin",
  input: z.strictObject({ location }),
  output: () => z.object({ location: z.string(), workspaces: z.array(z.string()), warnings: z.array(z.string()) }),
  async run(call: Call<VaultParts>, input) {
    const vault = requireVault(call.parts.vaults.all(), input.location);
    const warnings = await beforeLeaving(call, vault);
    changeConfigs(call.parts, [vault.id]);
    return { location: vault.location, workspaces: vault.workspaces.map(String), warnings };
  },
});

export const vaultRotate = operation({
  summary: "Move to a new vault with a new key, which shuts out every machine that is not given it",
  access: "admin",
  input: z.strictObject({ location, newLocation: location }),
  output: createdSchema,
  async run(call: Call<VaultParts>, input) {
    const { parts } = call;
    const old = requireVault(parts.vaults.all(), input.location);
    const place = await placeAt(parts.home, input.newLocation);
    if (place.location === old.location)
      throw new FleetmemError(
        "invalid_input",
        "The new vault needs a location of its own.",
        "Name another folder or prefix.",
      );
    requireNetwork(call, "Rotating a vault");
    const warnings = await beforeLeaving(call, old);
    const created = await createVault(parts, place, old.workspaces, old);
    const report = finishEntry(parts, created);
    return { token: created.token, ...report, warnings: [...warnings, ...report.warnings] };
  },
});
