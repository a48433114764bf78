import { within } from "../../clock.js";
import type { Fingerprint, Workspace } from "../../names.js";
import { type Software, softwareOf } from "../../release.js";
import { presentVisitors } from "../peers/edge-lag.js";
import { type LagParts, linksFor } from "../peers/freshness.js";
import type { Link } from "../peers/links.js";
import { deadlineFor } from "./poll.js";
import type { Replication } from "./replication.js";

/** Another node that has a copy of a workspace. */
export interface Holder {
  /** When it was last in touch with this node or with one that this node dials, by this node's clock. */
  lastSeenAt: number | null;
  /** Undefined if it has not been heard from since the node that it calls was upgraded. */
  software: Software | undefined;
}

export interface Holders {
  known: Map<Fingerprint, Holder>;
  /** Links whose own edges are not among them: they cannot be reached, or run a release that cannot say. */
  silent: Link[];
}

function learn(known: Holders["known"], node: Fingerprint, holder: Holder): void {
  const earlier = known.get(node);
  if (!earlier || (earlier.lastSeenAt ?? 0) < (holder.lastSeenAt ?? 0)) known.set(node, holder);
}

/** Those that this node dials or is dialled by. It stays off the network. */
export function neighboursIn(parts: LagParts, workspace: Workspace): Holders {
  const { links, membership, frames, clock } = parts;
  const roster = membership.roster();
  const known: Holders["known"] = new Map();
  const silent = linksFor(parts, workspace, links.all());
  const visitors = frames.logOf(workspace)?.local ? [] : presentVisitors(links.visitors(), roster, clock.now());
  for (const { peer, lastSeenAt, software } of visitors) {
    if (roster.mayRead(peer, workspace)) learn(known, peer, { lastSeenAt, software });
  }
  for (const { fingerprint, lastSyncAt, remote } of silent) {
    if (!fingerprint) continue;
    const lastSeenAt = Math.max(lastSyncAt ?? 0, links.progressIn(fingerprint, workspace)?.caughtUpAt ?? 0) || null;
    learn(known, fingerprint, { lastSeenAt, software: remote ? softwareOf(remote) : undefined });
  }
  return { known, silent };
}

/** The same, and the edges of the nodes that it dials, which it asks within one deadline. `nodes` limits the question. */
export async function holdersOf(
  parts: LagParts & { replication: Replication },
  workspace: Workspace,
  nodes?: readonly Fingerprint[],
): Promise<Holders> {
  const { clock, replication, key } = parts;
  const { known, silent } = neighboursIn(parts, workspace);
  const ask = async (link: Link): Promise<Link[]> => {
    if (link.error || !link.remote?.capabilities?.includes("visitors")) return [link];
    const asking = replication.session(link.address).visitors(workspace, nodes);
    const visitors = await within(clock, deadlineFor([link]), asking).catch(() => undefined);
    for (const { node, agoMs, software } of visitors ?? []) {
      if (node !== key.fingerprint) learn(known, node, { lastSeenAt: clock.now() - agoMs, software });
    }
    return visitors ? [] : [link];
  };
  return { known, silent: (await Promise.all(silent.map(ask))).flat() };
}
