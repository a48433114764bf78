import * as z from "zod";
import type { Uses } from "../../call/parts.js";
import type { Infer } from "../../call/shapes.js";
import { heardSchema, reportWriters } from "../../call/vault-freshness.js";
import { isoTime } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import { Inventory, type Problem } from "../../sync/vaults/inventory.js";
import { isPurgePending, lostFrom, missingFrom, unsentTo } from "../../sync/vaults/lag.js";
import type { Vault } from "../../sync/vaults/state.js";

export type ReportParts = Uses<"clock" | "key" | "store">;

export function vaultReportSchema() {
  return z.object({
    location: z.string(),
    workspaces: z.array(z.string()),
    state: z.enum(["new", "synced", "pending", "incomplete", "unreachable", "failing"]),
    lastSyncAt: z.string().nullable(),
    pending: z.number().describe("Frames that this node holds, and the vault does not"),
    unreadable: z.number().describe("Files of the vault that cannot be read, or not yet"),
    missing: z.number().describe("Frames that other files tell of, and that have not arrived"),
    purgePending: z.boolean().describe("Some file may still hold purged text"),
    writers: z.array(heardSchema()),
    problems: z.array(z.object({ message: z.string(), hint: z.string() })),
    error: z.object({ code: z.string(), message: z.string(), hint: z.string() }).nullable(),
  });
}

export type VaultReport = Infer<typeof vaultReportSchema>;

const IF_IT_STAYS = "If it stays so, delete it: a machine that has its content writes that again.";
const FORGED = "No release of fleetmem wrote it. Delete it, and think of `fleetmem vault rotate`.";
const DOWNLOAD = "Have the folder kept on this machine, and readable by this user.";

export const FILE_PROBLEMS: Record<Problem, [cause: string, hint: string]> = {
  damaged: ["is half copied, damaged or not yet downloaded", `It is tried again at each sync. ${IF_IT_STAYS}`],
  placeholder: ["has not been downloaded", DOWNLOAD],
  unread: ["cannot be opened", DOWNLOAD],
  newer: ["is from a later release", "Upgrade fleetmem on this machine."],
  too_large: [`unpacks to more than ${LIMITS.segmentMostBytes / 2 ** 20} MiB`, FORGED],
  malformed: ["is malformed", FORGED],
  refused: ["has a frame that fails its checks", FORGED],
  draft: ["is being written", "It goes by itself."],
};

export function reportVault(parts: ReportParts, vault: Vault): VaultReport {
  const { store, key } = parts;
  const { location, workspaces, state } = vault;
  const { lastSyncAt, error } = state;
  const files = new Inventory(store, vault.ref).unreadable();
  const [lost, missing] = [lostFrom(parts, vault), missingFrom(vault)];
  const pending = unsentTo(parts, vault) + lost;
  const problems = files.slice(0, LIMITS.vaultProblemsShown).map(({ name, problem }) => {
    const [cause, hint] = FILE_PROBLEMS[problem as Problem];
    return { message: `The file ${name} ${cause}.`, hint };
  });
  if (missing > 0) {
    const hint =
      "Let the folder finish copying, and sync the machines that wrote them. If one is lost for good, rotate the vault.";
    problems.push({
      message: `At least ${missing} of its writes ${missing === 1 ? "has" : "have"} not arrived.`,
      hint,
    });
  }
  if (lost > 0) {
    const hint =
      "Unless they return, this node writes them again after the grace period. `fleetmem reseed` does so now.";
    problems.push({ message: "Some of its files have gone.", hint });
  }
  const failure = error && (error.code === "peer_unreachable" ? "unreachable" : "failing");
  const progress = files.length + missing > 0 ? "incomplete" : pending > 0 ? "pending" : "synced";
  return {
    location,
    workspaces,
    state: failure ?? (lastSyncAt === undefined ? "new" : progress),
    lastSyncAt: lastSyncAt === undefined ? null : isoTime(lastSyncAt),
    pending,
    unreadable: files.length,
    missing,
    purgePending: isPurgePending(store, vault),
    writers: reportWriters([vault], key.fingerprint),
    problems,
    error: error ? { code: error.code, message: error.message, hint: error.hint } : null,
  };
}
