import { Call } from "../../call/call.js";
import { parseInput } from "../../call/input.js";
import type { Operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import type { Workspace } from "../../names.js";
import { setting } from "../../store/settings.js";
import { freshnessOf, type LagParts } from "../../sync/peers/freshness.js";
import { quorumOf } from "../../sync/peers/quorum.js";
import { type Change, differenceOf, everyChangeSince, hasNews, seenIn } from "./difference.js";
import { dueObligations, type Obligation, recordRecheck } from "./obligations.js";
import type { Seen } from "./receipts.js";
import type { Rechecks } from "./rechecks.js";

/** The node passes all of its parts, since any read may be run again. */
export interface RecheckParts extends LagParts, Uses<"records" | "replication"> {
  rechecks: Rechecks;
  operationNamed(name: string): Promise<Operation | undefined>;
}

function workspacesOf({ receipts }: Obligation): Workspace[] {
  return receipts.obligation.logs.map((log) => log.workspace as Workspace);
}

/** Whether a complete catch-up began after the last read. Only another catch-up can show that the clock was set back. */
function isCaughtUp(parts: RecheckParts, obligation: Obligation): boolean {
  const { lastReadAt, receipts } = obligation;
  const { lastSyncAt, stalenessSec, needsReseed } = freshnessOf(parts, workspacesOf(obligation));
  if (lastSyncAt === null || needsReseed || !Number.isFinite(stalenessSec)) return false;
  const isClockBack = parts.clock.now() < lastReadAt;
  return lastSyncAt >= lastReadAt || (isClockBack && lastSyncAt !== Date.parse(receipts.checkpoint.lastSyncAt ?? ""));
}

/** What the read shows now. Undefined if it cannot be run, as when a later release no longer takes its input. */
async function readAgain(parts: RecheckParts, { request, receipts }: Obligation): Promise<Seen[] | undefined> {
  const operation = request && (await parts.operationNamed(request.operation));
  if (!request || operation?.access !== "read") return undefined;
  const seen: Seen[] = [];
  const saw = (result: object, workspace: Workspace): void =>
    void seen.push(...seenIn(parts.records, result, workspace));
  const replay = { atMs: Date.parse(receipts.obligation.at), saw };
  try {
    await operation.run(new Call(parts, request.caller, { replay }), parseInput(operation.input, request.input));
  } catch (error) {
    if (!(error instanceof FleetmemError) || error.code === "storage_failed") throw error;
    if (error.code !== "not_found") return undefined;
  }
  return seen;
}

async function changesOf(parts: RecheckParts, obligation: Obligation): Promise<Change[]> {
  const baseline = obligation.receipts.obligation;
  if (!hasNews(parts, baseline)) return [];
  const seen = await readAgain(parts, obligation);
  return parts.store.read(() =>
    seen ? differenceOf(parts, baseline, seen) : everyChangeSince(parts, baseline, LIMITS.listResults),
  );
}

/** Runs again each stale read whose workspaces have been caught up since. */
export async function recheck(parts: RecheckParts, { network }: { network: boolean }): Promise<void> {
  const { store, replication, rechecks, clock } = parts;
  const ready = dueObligations(store).filter((obligation) => isCaughtUp(parts, obligation));
  // A recall on half an index would find no difference, and close the obligation for good.
  if (ready.length === 0 || setting(store, "rebuilding")) return;
  const links = parts.links.all();
  // A member of a quorum can answer while it lacks confirmed writes, so there only a fresh read's catch-up counts.
  if (quorumOf(store, links) || links.some((link) => link.remote?.quorum)) {
    const workspaces = [...new Set(ready.flatMap(workspacesOf))];
    if (!network || !(await rechecks.unnoticed(() => replication.catchUp(workspaces))).reached) return;
  }
  for (const obligation of ready)
    await recordRecheck(store, obligation, await changesOf(parts, obligation), clock.now());
}
