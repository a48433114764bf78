import * as z from "zod";
import type { Call } from "../../call/call.js";
import { isoTime } from "../../clock.js";
import type { Fingerprint } from "../../names.js";
import { lackedBy, type Software, softwareOf } from "../../release.js";
import type { Roster } from "../../roster/roster.js";
import { setting } from "../../store/settings.js";
import { framesBehind, presentVisitors } from "../../sync/peers/edge-lag.js";
import { type LagParts, logsSharedWith, pendingFor } from "../../sync/peers/freshness.js";
import type { Link, Visitor } from "../../sync/peers/links.js";
import { disagreement, peerStateOf } from "../../sync/peers/quorum.js";
import type { Fault } from "../../sync/protocol/messages.js";

const LINK_STATES = ["new", "synced", "pending", "unreachable", "refused", "stopped"] as const;

interface SoftwareReport {
  /** Null until the peer has been heard from. */
  release: string | null;
  /** The capabilities of this release that it lacks. */
  lacks: string[];
}

function softwareShape(): { release: z.ZodNullable<z.ZodString>; lacks: z.ZodArray<z.ZodString> } {
  return { release: z.string().nullable(), lacks: z.array(z.string()) };
}

function reportSoftware(software: Software | undefined): SoftwareReport {
  return { release: software?.release ?? null, lacks: software ? lackedBy(software) : [] };
}

export interface LinkReport extends SoftwareReport {
  address: string;
  fingerprint: string | null;
  name: string | null;
  transport: string | null;
  /** `refused`: the peer is not who it was, or turns this node away. `stopped`: one workspace met a bad frame or a full disk. */
  state: (typeof LINK_STATES)[number];
  lastSyncAt: string | null;
  pending: number;
  error: Fault | null;
  quorumPeer: boolean;
  /** How the peer's quorum settings differ from this node's. */
  disagreement: string | null;
  clockLeadSec: number | null;
  /** While the peer recovers from a loss of data: some of the members that it waits for. */
  awaits: string[] | null;
}

/** A node that dials this one. */
export interface EdgeReport extends SoftwareReport {
  name: string;
  fingerprint: string;
  lastSeenAt: string;
  /** Frames that it had not read when it last called, and those since. */
  behind: number;
  needsReseed: boolean;
}

export function linkReportSchema(): z.ZodType<LinkReport> {
  const text = z.string().nullable();
  return z.object({
    address: z.string(),
    fingerprint: text,
    name: text,
    transport: text,
    state: z.enum(LINK_STATES),
    lastSyncAt: text,
    pending: z.number(),
    error: z.object({ code: z.string(), message: z.string(), hint: z.string() }).nullable(),
    quorumPeer: z.boolean(),
    disagreement: text,
    clockLeadSec: z.number().nullable(),
    awaits: z.array(z.string()).nullable(),
    ...softwareShape(),
  });
}

export function edgeReportSchema(): z.ZodType<EdgeReport> {
  return z.object({
    name: z.string(),
    fingerprint: z.string(),
    lastSeenAt: z.string(),
    behind: z.number(),
    needsReseed: z.boolean(),
    ...softwareShape(),
  });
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
  const logs = parts.frames.logs();
  const visible = logs.filter(({ workspace }) => call.maySee(workspace));
  const local = new Set(logs.filter((row) => row.local).map((row) => row.workspace));
  return links.map((link) => {
    const { address, fingerprint, transport, remote } = link;
    const pending = pendingFor(parts, fingerprint, visible);
    const progress = fingerprint ? parts.links.progress(fingerprint) : [];
    const fault =
      progress.find(({ error, workspace }) => error && !local.has(workspace) && call.maySee(workspace))?.error ??
      undefined;
    const quorumPeer = quorumPeers.includes(address);
    return {
      address,
      fingerprint,
      name: fingerprint && roster.nameOf(fingerprint),
      transport,
      state: stateOf(link, fault, pending),
      lastSyncAt: link.lastSyncAt === null ? null : isoTime(link.lastSyncAt),
      pending,
      error: link.error ?? fault ?? null,
      quorumPeer,
      disagreement: (quorumPeer && quorum && remote && disagreement(quorum, remote.quorum)) || null,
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
  behind(peer: Fingerprint): number;
}

export function reportEdges(call: Call<LagParts>): EdgeReport[] {
  const { parts } = call;
  const visible = logsSharedWith(parts, null).filter(({ workspace }) => call.maySee(workspace));
  const roster = parts.membership.roster();
  const nowMs = parts.clock.now();
  const visitors = presentVisitors(parts.links.visitors(), roster, nowMs);
  const peers = visitors.map(({ peer }) => peer);
  const behind = framesBehind(parts.store, roster, peers, visible);
  return edgeReportsOf(visitors, {
    roster,
    nowMs,
    retentionMs: setting(parts.store, "retention"),
    behind: (peer) => behind.get(peer) ?? 0,
  });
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
      behind: behind(peer),
      needsReseed: nowMs - lastSeenAt > retentionMs,
      ...reportSoftware(software),
    }))
    .sort((a, b) => a.name.localeCompare(b.name));
}
