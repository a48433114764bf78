import { FleetmemError } from "../errors.js";
import { type Change, differenceOf, everyChangeSince, hasNews } from "../guard/difference.js";
import { dueObligations, type Obligation, settle } from "../guard/obligations.js";
import type { Seen } from "../guard/receipts.js";
import { LIMITS } from "../limits.js";
import type { Workspace } from "../names.js";
import { setting } from "../store/settings.js";
import { freshnessOf } from "../sync/freshness.js";
import { quorumOf } from "../sync/quorum.js";
import { Call } from "./call.js";
import { isOperationName, loadOperation } from "./catalog.js";
import { parseInput } from "./input.js";
import type { Parts } from "./parts.js";

function workspacesOf({ receipts }: Obligation): Workspace[] {
  return receipts.obligation.logs.map((log) => log.workspace as Workspace);
}

/** Whether a complete catch-up began after the last read. Only another catch-up can show that the clock was set back. */
function isCaughtUp(parts: Parts, obligation: Obligation): boolean {
  const { lastReadAt, receipts } = obligation;
  const { lastSyncAt, stalenessSec, needsReseed } = freshnessOf(parts, workspacesOf(obligation));
  if (lastSyncAt === null || needsReseed || !Number.isFinite(stalenessSec)) return false;
  const isClockBack = parts.clock.now() < lastReadAt;
  return lastSyncAt >= lastReadAt || (isClockBack && lastSyncAt !== Date.parse(receipts.checkpoint.lastSyncAt ?? ""));
}

/** What the read shows now. Undefined if it cannot be run, as when a later release no longer takes its input. */
async function readAgain(parts: Parts, { request, receipts }: Obligation): Promise<Seen[] | undefined> {
  if (!request || !isOperationName(request.operation)) return undefined;
  const operation = await loadOperation(request.operation);
  if (operation.access !== "read") return undefined;
  const replay = { atMs: Date.parse(receipts.obligation.at), seen: [] };
  try {
    await operation.run(new Call(parts, request.caller, { replay }), parseInput(operation.input, request.input));
  } catch (error) {
    if (!(error instanceof FleetmemError) || error.code === "storage_failed") throw error;
    if (error.code !== "not_found") return undefined;
  }
  return replay.seen;
}

async function changesOf(parts: Parts, obligation: Obligation): Promise<Change[]> {
  const baseline = obligation.receipts.obligation;
  if (!hasNews(parts, baseline)) return [];
  const seen = await readAgain(parts, obligation);
  return parts.store.read(() =>
    seen ? differenceOf(parts, baseline, seen) : everyChangeSince(parts, baseline, LIMITS.listResults),
  );
}

/** Runs again each stale read whose workspaces have been caught up since. */
export async function recheck(parts: Parts, { network }: { network: boolean }): Promise<void> {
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
  for (const obligation of ready) await settle(store, obligation, await changesOf(parts, obligation), clock.now());
}
