import { distance } from "fastest-levenshtein";
import * as z from "zod";
import { isoTime } from "../clock.js";
import { FleetmemError } from "../errors.js";
import { isSystemLog, type Workspace } from "../names.js";
import { localWarnings } from "../roster/local-notice.js";
import { setting } from "../store/settings.js";
import { type Freshness, freshnessOf, type LagParts } from "../sync/peers/freshness.js";
import { ownPendingRefill } from "../sync/peers/local-refill.js";
import { stillRefilling, vouchesFor } from "../sync/protocol/refill.js";
import type { Call } from "./call.js";
import type { Uses } from "./parts.js";
import type { Infer } from "./shapes.js";
import { vaultFreshnessOf, vaultFreshnessSchema, vaultGapNotice } from "./vault-freshness.js";
import { didYouMean, reworded } from "./wording.js";

export function freshnessSchema() {
  return z.object({
    lastSyncAt: z.string().nullable(),
    /** Null is infinite: there was no catch-up, or the clock has run backwards since. */
    stalenessSec: z.number().nullable(),
    pending: z.number(),
    needsReseed: z.boolean(),
    /** Frames of these workspaces that this release cannot read, and whose changes the result therefore lacks. */
    unread: z.number(),
    /** Only where a workspace syncs through a vault. */
    vault: vaultFreshnessSchema().optional(),
  });
}

export type FreshnessReport = Infer<typeof freshnessSchema>;

export type Workspaces = readonly [Workspace, ...Workspace[]];

export type FreshnessParts = LagParts & Uses<"frames" | "membership">;

export function reportFreshness({
  lastSyncAt,
  stalenessSec,
  pending,
  needsReseed,
  unread,
}: Freshness): FreshnessReport {
  return {
    lastSyncAt: lastSyncAt === null ? null : isoTime(lastSyncAt),
    stalenessSec: Number.isFinite(stalenessSec) ? stalenessSec : null,
    pending,
    needsReseed,
    unread,
  };
}

function emptyNotice(call: Call<FreshnessParts>, workspace: Workspace): string | undefined {
  const { frames, store } = call.parts;
  if (setting(store, "rebuilding")) return "The index is being rebuilt, so recall may miss records for now.";
  if (frames.logOf(workspace)?.position) return undefined;
  const near = frames
    .logs()
    .filter((row) => row.position > 0 && !isSystemLog(row.workspace) && call.maySee(row.workspace))
    .map(({ workspace: name }) => ({ name, edits: distance(name, workspace) }))
    .filter(
      ({ name, edits }) =>
        edits <= Math.max(2, workspace.length / 3) || name.includes(workspace) || workspace.includes(name),
    );
  return `The workspace "${workspace}" has no records on this node.${didYouMean(near)}`;
}

/** Says so if this node, or one that it dials, does not vouch for the workspaces while it is being refilled. */
function refillNotice({ parts }: Call<FreshnessParts>, workspaces: Workspaces): string | undefined {
  const waits = [
    { node: null, gaps: ownPendingRefill(parts) },
    ...parts.links.all().map((link) => ({ node: link.fingerprint, gaps: link.remote?.refilling })),
  ];
  for (const { node, gaps } of waits) {
    if (!gaps || (!node && gaps.awaited.length === 0)) continue;
    const roster = parts.membership.roster();
    if (workspaces.every((name) => parts.frames.logOf(name)?.local || vouchesFor(gaps, roster, name))) continue;
    return stillRefilling(node ? roster.nameOf(node) : "This node", gaps, roster).message;
  }
  return undefined;
}

function unreadNotice({ unread }: Freshness): string | undefined {
  const writes = unread === 1 ? "1 write" : `${unread} writes`;
  return unread > 0 ? `This may lack ${writes} that this release cannot read. Upgrade fleetmem here.` : undefined;
}

export function noticeOf(...sentences: (string | undefined)[]): { notice?: string } {
  const notice = sentences.filter(Boolean).join(" ");
  return notice ? { notice } : {};
}

/** "Not found" is an answer too, and needs the same caveats. */
function explainingAbsence<Result>(caveats: (string | undefined)[], read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    const { notice } = noticeOf(...caveats);
    if (!notice || !(error instanceof FleetmemError) || error.code !== "not_found") throw error;
    throw reworded(error, `${error.message} ${notice}`);
  }
}

/** Runs `read` on one snapshot of the local copy, and says how stale the answer may be and what it may lack. */
export function readLocalCopy<Result extends object>(
  call: Call<FreshnessParts>,
  workspaces: Workspaces,
  read: (nowMs: number) => Result,
): Result & { freshness: FreshnessReport; notice?: string } {
  const { parts } = call;
  return parts.store.read(() => {
    const freshness = freshnessOf(parts, workspaces);
    const vault = vaultFreshnessOf(parts, workspaces);
    const gaps = [
      vaultGapNotice(vault),
      ...localWarnings(parts.membership, workspaces),
      refillNotice(call, workspaces),
      unreadNotice(freshness),
    ];
    const result = explainingAbsence(gaps, () => read(call.origin.replay?.atMs ?? parts.clock.now()));
    const notices = [(result as { notice?: string }).notice, emptyNotice(call, workspaces[0]), ...gaps];
    return {
      ...result,
      freshness: { ...reportFreshness(freshness), ...(vault && { vault }) },
      ...noticeOf(...notices),
    };
  });
}
