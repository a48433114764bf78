import * as z from "zod";
import type { Call } from "../../call/call.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { isoTime } from "../../clock.js";
import type { ExtractorParts } from "../../features/episodes/extractor/parts.js";
import { extractorReportSchema } from "../../features/episodes/extractor/report.js";
import { extractorOf } from "../../features/episodes/extractor/settings.js";
import { edgeReportSchema, linkReportSchema, reportEdges, reportLinks } from "../../features/fleet/link-report.js";
import { ownName } from "../../features/fleet/names.js";
import { reportBackups } from "../../features/maintenance/backups/schedule.js";
import { embeddingsShape } from "../../features/recall/embeddings/embeddings.js";
import type { RecallParts } from "../../features/recall/parts.js";
import { reportVault, vaultReportSchema } from "../../features/vaults/report.js";
import { reportWorkspaces, workspaceReportSchema } from "../../features/workspaces/operations.js";
import { isSystemLog } from "../../names.js";
import { OWN_SOFTWARE } from "../../release.js";
import type { Roster } from "../../roster/roster.js";
import { type NodeEvent, recentEvents } from "../../store/events.js";
import { setting } from "../../store/settings.js";
import { freshnessOf, type LagParts } from "../../sync/peers/freshness.js";
import { ownPendingRefill } from "../../sync/peers/local-refill.js";
import { isSettled, quorumOf } from "../../sync/peers/quorum.js";
import type { PendingRefill } from "../../sync/protocol/refill.js";

type Parts = LagParts & RecallParts & ExtractorParts & Uses<"hostName" | "machine" | "vaults">;

export const EVENTS_SHOWN = 20;

function statusSchema() {
  return z.object({
    mode: z.enum(["standalone", "edge", "hub", "mesh"]),
    fingerprint: z.string(),
    name: z.string(),
    fleet: z.string(),
    release: z.string().describe("The version of fleetmem that answers"),
    pending: z.number().describe("Frames that no peer has confirmed; in a quorum, too few"),
    needsReseed: z.boolean(),
    awaited: z
      .array(z.object({ name: z.string(), fingerprint: z.string() }))
      .describe("After a loss of data: the members that this node has yet to hear from"),
    retentionSec: z.number().describe("How long a node may be away before it must reseed"),
    quorum: z.object({ writes: z.number(), size: z.number(), settled: z.boolean() }).nullable(),
    listening: z.boolean().optional().describe("Whether `serve` has a peer port open. Absent for a hub on PostgreSQL"),
    links: z.array(linkReportSchema()),
    edges: z.array(edgeReportSchema()),
    vaults: z.array(vaultReportSchema()),
    workspaces: z.array(workspaceReportSchema()),
    unread: z.number().describe("Frames that this release cannot read. They are stored and forwarded"),
    unavailable: z.number().describe("Live versions whose text has not reached this node"),
    purges: z.object({ pending: z.number() }),
    backups: z
      .object({
        state: z.enum(["ok", "overdue", "failing"]),
        lastAt: z.string().nullable(),
        purgePending: z.boolean(),
        problem: z.string().nullable(),
        fix: z.string().nullable(),
      })
      .optional()
      .describe("Absent while backup.dir is not set"),
    embeddings: z.object(embeddingsShape()),
    extractor: extractorReportSchema().optional().describe("Absent while extractor.url is not set"),
    events: z.array(
      z.object({ type: z.string(), at: z.string(), detail: z.record(z.string(), z.union([z.string(), z.number()])) }),
    ),
  });
}

export type Status = z.infer<ReturnType<typeof statusSchema>>;

type DerivedField = "mode" | "fingerprint" | "name" | "fleet" | "release" | "awaited" | "retentionSec" | "events";

/** What a store knows of its node. Give the fields of the report in the schema's order, which the JSON keeps. */
interface StatusFacts extends Omit<Status, DerivedField> {
  roster: Roster;
  refilling: PendingRefill | undefined;
  retentionMs: number;
  hasServed: boolean;
  events: NodeEvent[];
}

/** By who dials whom. An open port alone makes a hub only of a node that dials nobody. */
function modeOf({ quorum, links, edges, hasServed }: StatusFacts): Status["mode"] {
  if (quorum || edges.some((edge) => links.some((link) => link.fingerprint === edge.fingerprint))) return "mesh";
  if (edges.length > 0) return "hub";
  return links.length > 0 ? "edge" : hasServed ? "hub" : "standalone";
}

/** The report, for a node on either store. */
export function statusOf(self: Uses<"hostName" | "key">, facts: StatusFacts): Status {
  const { roster, refilling, retentionMs, hasServed, events, pending, needsReseed, ...rest } = facts;
  return {
    mode: modeOf(facts),
    fingerprint: self.key.fingerprint,
    name: ownName(self, roster),
    fleet: roster.fleet,
    release: OWN_SOFTWARE.release,
    pending,
    needsReseed,
    awaited: (refilling?.awaited ?? []).map((fingerprint) => ({ name: roster.nameOf(fingerprint), fingerprint })),
    retentionSec: retentionMs / 1000,
    ...rest,
    events: events.map((event) => ({ ...event, at: isoTime(event.at) })),
  };
}

function isListening({ store, machine }: Uses<"machine" | "store">): boolean {
  const listener = setting(store, "listener");
  return listener?.host === machine.host && machine.isRunning(listener.pid);
}

function reportStatus(call: Call<Parts>): Status {
  const { parts } = call;
  const { store } = parts;
  const count = (table: string): number =>
    store.sql<{ count: number }>(`SELECT count(*) AS count FROM ${table}`).get()?.count ?? 0;
  const roster = parts.membership.roster();
  const quorum = quorumOf(store, parts.links.all());
  const names = parts.frames
    .logs()
    .map((row) => row.workspace)
    .filter((name) => !isSystemLog(name) && call.maySee(name));
  const backups = reportBackups(parts);
  const vaults = parts.vaults.all().flatMap((vault) => {
    const workspaces = vault.workspaces.filter((name) => call.maySee(name));
    return workspaces.length > 0 ? { ...reportVault(parts, vault), workspaces } : [];
  });
  const { pending, needsReseed } = freshnessOf(parts, [roster.log, ...names]);
  return statusOf(parts, {
    roster,
    refilling: ownPendingRefill(parts),
    retentionMs: setting(store, "retention"),
    hasServed: setting(store, "served") !== null,
    pending,
    needsReseed,
    quorum: quorum ? { writes: quorum.writes, size: quorum.size, settled: isSettled(store, quorum) } : null,
    listening: isListening(parts),
    links: reportLinks(call),
    edges: reportEdges(call),
    vaults,
    workspaces: reportWorkspaces(call),
    unread: count("unread_frames"),
    unavailable: count("missing_bodies"),
    purges: { pending: count("pending_purges") + vaults.filter(({ purgePending }) => purgePending).length },
    ...(backups && { backups }),
    embeddings: parts.embeddings.report(),
    ...(extractorOf(store) && { extractor: parts.extractionQueue.report() }),
    events: recentEvents(store, EVENTS_SHOWN).filter(
      ({ detail }) => detail.workspace === undefined || call.maySee(String(detail.workspace)),
    ),
  });
}

export const status = operation({
  summary: "Report this node's links, lag and workspaces, without touching the network",
  access: "read",
  input: z.strictObject({}),
  output: statusSchema,
  run: (call: Call<Parts>) => call.parts.store.read(() => reportStatus(call)),
});
