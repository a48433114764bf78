import type { Uses } from "../../call/parts.js";
import { isoTime } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { countFailure } from "../../store/counters.js";
import type { CatchUp } from "../../sync/client/fresh-read.js";
import { freshnessOf, type LagParts, linksFor } from "../../sync/peers/freshness.js";
import { quorumOf } from "../../sync/peers/quorum.js";
import { vaultsOf } from "../../sync/vaults/state.js";
import { markLogs, seenIn } from "./difference.js";
import { type FreshRead, openObligation } from "./obligations.js";
import { policyFor } from "./policies.js";
import { type Claims, type LogMark, type Occasion, type Receipts, type Seen, signReceipt } from "./receipts.js";
import type { GuardReport } from "./shapes.js";
import { evaluate } from "./verdict.js";

export type GuardParts = LagParts & Uses<"hostName" | "log" | "random" | "records">;

/** What a fallback showed, and how far the logs went. Both come from the read's own snapshot. */
export interface Witness {
  seen: Seen[];
  logs: LogMark[];
}

export function witness(parts: GuardParts, { workspaces }: FreshRead, result: object): Witness {
  return { seen: seenIn(parts.records, result, workspaces[0]), logs: markLogs(parts.store, workspaces) };
}

async function checkpointOf(
  parts: GuardParts,
  workspaces: FreshRead["workspaces"],
  catchUp: CatchUp,
  lastSyncAt: number | null,
): Promise<Claims["checkpoint"]> {
  const { links } = parts;
  const caughtUpAt = (peer: (typeof candidates)[number]): number =>
    links.progressIn(peer.fingerprint, workspaces[0])?.caughtUpAt ?? 0;
  const candidates = linksFor(parts, workspaces[0], links.all());
  const link = catchUp.reached ? candidates.toSorted((a, b) => caughtUpAt(b) - caughtUpAt(a))[0] : catchUp.link;
  const fingerprint = link?.fingerprint ?? null;
  const cursors = fingerprint ? await parts.log.cursors(fingerprint, workspaces) : [];
  const unlinked = catchUp.reached || !quorumOf(parts.store, []) ? parts.hostName : "the quorum";
  const alone = vaultsOf(parts.store, workspaces).length > 0 ? "the vault" : unlinked;
  return {
    peer: fingerprint ? parts.membership.roster().nameOf(fingerprint) : (link?.address ?? alone),
    fingerprint,
    lastSyncAt: lastSyncAt === null ? null : isoTime(lastSyncAt),
    cursors: workspaces.flatMap((name) => cursors.find(({ workspace }) => workspace === name) ?? []),
  };
}

/** An impostor, a revocation or a hub that waits for its members is none. */
function isOutage({ code, details }: FleetmemError): boolean {
  return code === "peer_unreachable" && details.reason !== "refilling";
}

function refusal(guard: GuardReport, cause: FleetmemError): FleetmemError {
  const { policy } = guard.receipts;
  const isDown = isOutage(cause);
  const message = isDown ? `${guard.directive} ${cause.message}` : guard.directive;
  if (guard.verdict === "WAIT_FOR_PEER" && policy.policy === "WAIT") {
    const leftSec = Math.ceil(policy.maxWaitSec - (guard.stalenessSec ?? 0));
    const retryAfterSec = Math.min(leftSec, LIMITS.guardRetryMs / 1000);
    const hint = isDown ? `Repeat the call in ${retryAfterSec} s.` : cause.hint;
    return new FleetmemError("wait_for_peer", message, hint, { retryAfterSec, guard });
  }
  const hint = {
    text: "Try again when `fleetmem status` shows the link up. To accept stale reads, run `fleetmem policy set fallback --tolerance DURATION`.",
    tool: "Do other work that does not depend on this, and try again later. The status tool shows the link.",
  };
  return new FleetmemError("decision_deferred", message, isDown ? hint : cause.hint, { guard });
}

/**
 * Gives the verdict on a fresh read, with its signed receipts. Waiting and deferring are errors, and return no data.
 * A fallback is complete only once `oblige` has stored what it showed.
 */
export async function judge(
  parts: GuardParts,
  read: FreshRead,
  catchUp: CatchUp,
): Promise<{ guard: GuardReport; oblige?: (witnessed: Witness) => Promise<GuardReport> }> {
  const { key, store, clock } = parts;
  const atMs = clock.now();
  const { lastSyncAt, stalenessSec } = freshnessOf(parts, read.workspaces);
  const checkpoint = await checkpointOf(parts, read.workspaces, catchUp, lastSyncAt);
  const held = policyFor(store, read.agent);
  const ruling = evaluate({ peer: checkpoint.peer, available: catchUp.reached, stalenessSec, policy: held });
  const error = catchUp.reached ? undefined : catchUp.error;

  const occasion: Occasion = { at: isoTime(atMs), agent: read.agent ?? null, digest: ruling.digest };
  const { agent: heldBy, ...policy } = held ?? { policy: null, agent: null };
  const receipts: Receipts = {
    checkpoint: signReceipt(key, occasion, "checkpoint", checkpoint),
    policy: signReceipt(key, occasion, "policy", { ...policy, heldBy }),
    staleness: signReceipt(key, occasion, "staleness", {
      stalenessSec: ruling.stalenessSec,
      verdict: ruling.verdict,
      cause: error?.code ?? null,
    }),
    obligation: null,
  };
  if (!error) return { guard: { ...ruling, cause: null, receipts } };
  countFailure(store, ruling.verdict);

  // What is no outage will not pass by itself, so the directive names it.
  const alarm = isOutage(error) ? "" : ` Cause (${error.code}): ${error.message.replace(/\s+/g, " ")}`;
  const cause = { code: error.code, message: error.message, hint: error.hint };
  const guard: GuardReport = { ...ruling, directive: ruling.directive + alarm, cause, receipts };
  if (ruling.verdict !== "USE_STALE_FALLBACK") throw refusal(guard, error);
  return {
    guard,
    oblige: async ({ seen, logs }) => ({
      ...guard,
      receipts: await openObligation(parts, { ...read, atMs, seen }, (id, purpose) => ({
        ...receipts,
        obligation: signReceipt(key, occasion, "obligation", { id, purpose, seen, logs }),
      })),
    }),
  };
}
