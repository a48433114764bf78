import * as z from "zod";
import type { Call } from "../../call/call.js";
import { isoTime } from "../../clock.js";
import type { Fingerprint, Workspace } from "../../names.js";
import { lackedBy, type Software, softwareOf } from "../../release.js";
import type { Roster } from "../../roster/roster.js";
import { setting } from "../../store/settings.js";
import { framesBehind, presentVisitors } from "../../sync/peers/edge-lag.js";
import { type LagParts, logsSharedWith, pendingFor } from "../../sync/peers/freshness.js";
import type { Link, Visitor } from "../../sync/peers/links.js";
import { disagreement, peerStateOf } from "../../sync/peers/quorum.js";
import type { Fault } from "../../sync/protocol/messages.js";
import { causeOf, LINK_CAUSES } from "./link-cause.js";

function softwareSchema() {
  return z.object({
    /** Null until the peer has been heard from. */
    release: z.string().nullable(),
    /** The capabilities of this release that it lacks. */
    lacks: z.array(z.string()),
  });
}

export function linkReportSchema() {
  const text = z.string().nullable();
  return z.object({
    address: z.string(),
    fingerprint: text,
    name: text,
    transport: text,
    /** `refused`: the peer is not who it was, or turns this node away. `stopped`: one workspace met a bad frame or a full disk. */
    state: z.enum(["new", "synced", "pending", "unreachable", "refused", "stopped"]),
    lastSyncAt: text,
    pending: z.number(),
    error: z.object({ code: z.string(), message: z.string(), hint: z.string() }).nullable(),
    cause: z.enum(LINK_CAUSES).optional().describe("Why it fails, where that decides the remedy"),
    quorumPeer: z.boolean(),
    /** How the peer's quorum settings differ from this node's. */
    disagreement: text,
    peerQuorum: z.object({ writes: z.number(), size: z.number() }).optional().describe("Given with a disagreement"),
    clockLeadSec: z.number().nullable(),
    /** While the peer recovers from a loss of data: some of the members that it waits for. */
    awaits: z.array(z.string()).nullable(),
    ...softwareSchema().shape,
  });
}

export function edgeReportSchema() {
  return z.object({
    name: z.string(),
    fingerprint: z.string(),
    lastSeenAt: z.string(),
    /** Frames that it had not read when it last called, and those since. */
    behind: z.number(),
    needsReseed: z.boolean(),
    ...softwareSchema().shape,
  });
}

export type LinkReport = z.infer<ReturnType<typeof linkReportSchema>>;
/** A node that dials this one. */
export type EdgeReport = z.infer<ReturnType<typeof edgeReportSchema>>;

function reportSoftware(software: Software | undefined): z.infer<ReturnType<typeof softwareSchema>> {
  return { release: software?.release ?? null, lacks: software ? lackedBy(software) : [] };
}

/** Why some workspace has stopped syncing over the link. One that has since been made local does not count. */
export function faultOn(
  { links, frames }: LagParts,
  link: Link,
  maySee: (workspace: Workspace) => boolean = () => true,
): Fault | undefined {
  const progress = link.fingerprint ? links.progress(link.fingerprint) : [];
  const stopped = progress.find(
    ({ error, workspace }) => error && !frames.logOf(workspace)?.local && maySee(workspace),
  );
  return stopped?.error ?? undefined;
}

function stateOf(link: Link, fault: Fault | undefined, pending: number): LinkReport["state"] {
  if (link.error)
    return ["forbidden", "unauthenticated", "peer_identity_mismatch"].includes(link.error.code)
      ? "refused"
      : "unreachable";
  if (fault) return "stopped";
  return link.lastSyncAt === null ? "new" : pending > 0 ? "pending" : "synced";
}

export function reportLinks(call: Call<LagParts>): LinkReport[] {
  const { parts } = call;
  const links = parts.links.all();
  const roster = parts.membership.roster();
  const { quorum } = peerStateOf(parts.store, parts.links, parts.key.fingerprint);
  const quorumPeers = setting(parts.store, "quorum.peers");
  const visible = parts.frames.logs().filter(({ workspace }) => call.maySee(workspace));
  return links.map((link) => {
    const { address, fingerprint, transport, remote } = link;
    const pending = pendingFor(parts, fingerprint, visible);
    const fault = faultOn(parts, link, (workspace) => call.maySee(workspace));
    const quorumPeer = quorumPeers.includes(address);
    const differs = (quorumPeer && quorum && remote && disagreement(quorum, remote.quorum)) || null;
    const theirs = differs && remote?.quorum;
    const cause = causeOf(link.error, fingerprint !== null && roster.isRevoked(fingerprint));
    return {
      address,
      fingerprint,
      name: fingerprint && roster.nameOf(fingerprint),
      transport,
      state: stateOf(link, fault, pending),
      lastSyncAt: link.lastSyncAt === null ? null : isoTime(link.lastSyncAt),
      pending,
      error: link.error ?? fault ?? null,
      ...(cause && { cause }),
      quorumPeer,
      disagreement: differs,
      ...(theirs && { peerQuorum: { writes: theirs.writes, size: theirs.size } }),
      clockLeadSec: remote?.clockLeadSec ?? null,
      awaits: remote?.refilling?.awaited.map((node) => roster.nameOf(node)) ?? null,
      ...reportSoftware(remote ? softwareOf(remote) : undefined),
    };
  });
}

interface EdgeFacts {
  roster: Roster;
  nowMs: number;
  retentionMs: number;
  behind: ReadonlyMap<Fingerprint, number>;
}

export function reportEdges(call: Call<LagParts>): EdgeReport[] {
  const { parts } = call;
  const visible = logsSharedWith(parts, null).filter(({ workspace }) => call.maySee(workspace));
  const roster = parts.membership.roster();
  const nowMs = parts.clock.now();
  const visitors = presentVisitors(parts.links.visitors(), roster, nowMs);
  const peers = visitors.map(({ peer }) => peer);
  const behind = framesBehind(parts.store, roster, peers, visible);
  return edgeReportsOf(visitors, { roster, nowMs, retentionMs: setting(parts.store, "retention"), behind });
}

/** `visitors` are those that `presentVisitors` gives. */
export function edgeReportsOf(
  visitors: readonly Visitor[],
  { roster, nowMs, retentionMs, behind }: EdgeFacts,
): EdgeReport[] {
  return visitors
    .map(({ peer, lastSeenAt, software }) => ({
      name: roster.nameOf(peer),
      fingerprint: peer,
      lastSeenAt: isoTime(lastSeenAt),
      behind: behind.get(peer) ?? 0,
      needsReseed: nowMs - lastSeenAt > retentionMs,
      ...reportSoftware(software),
    }))
    .sort((a, b) => a.name.localeCompare(b.name));
}
