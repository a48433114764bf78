import { LIMITS } from "../../limits.js";
import type { Fingerprint } from "../../names.js";
import type { Roster } from "../../roster/roster.js";
import { presentVisitors } from "../peers/edge-lag.js";
import type { Request, Response } from "../protocol/messages.js";
import type { Host } from "./host.js";

/** Tells a member about the others that share a workspace with it and call this node, the latest first. */
export async function answerVisitors(
  host: Host,
  peer: Fingerprint,
  roster: Roster,
  { workspace, nodes }: Request<"visitors">,
): Promise<Response<"visitors">> {
  const asked = nodes && new Set(nodes);
  const all = roster.mayRead(peer, workspace) ? await host.activity.visitors() : [];
  const nowMs = host.clock.now();
  const visitors = presentVisitors(all, roster, nowMs)
    .filter(({ peer: node }) => (asked?.has(node) ?? true) && roster.mayRead(node, workspace))
    .map(({ peer: node, lastSeenAt, software }) => ({ node, agoMs: Math.max(nowMs - lastSeenAt, 0), software }))
    .sort((a, b) => a.agoMs - b.agoMs);
  return { visitors: visitors.slice(0, LIMITS.visitorsListed) };
}
