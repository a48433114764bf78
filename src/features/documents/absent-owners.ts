import type { Uses } from "../../call/parts.js";
import { isoTime } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { Fingerprint, RecordId, Workspace } from "../../names.js";
import { type Holders, holdersOf, neighboursIn } from "../../sync/client/holders.js";
import type { LagParts } from "../../sync/peers/freshness.js";
import { seenIn } from "../guard/difference.js";
import type { AbsentOwner } from "../guard/shapes.js";
import { type DocumentRecord, ownerOf } from "./document.js";
import { DOCUMENT } from "./kinds.js";
import { nodesOfAgent } from "./queries.js";

type Parts = LagParts & Uses<"records" | "replication">;

type Nodes = Map<Fingerprint, number>;

/** For each owner of these documents who works on other nodes and has not written lately: those nodes. */
function quietOwners(parts: Parts, workspace: Workspace, ids: readonly string[]): [string, Nodes][] {
  const { store, records, key, clock } = parts;
  const reader = { store, records, workspace };
  const refs = new Map<string, number[]>();
  for (const id of ids) {
    const record: DocumentRecord | undefined = records.find(workspace, id as RecordId, DOCUMENT);
    if (!record) continue;
    const owner = ownerOf(reader, record);
    refs.set(owner, [...(refs.get(owner) ?? []), record.ref]);
  }
  return [...refs]
    .map(([owner, owned]): [string, Nodes] => [owner, nodesOfAgent(reader, owner, owned)])
    .filter(([, nodes]) => nodes.size > 0 && !nodes.has(key.fingerprint))
    .filter(([, nodes]) => clock.now() - Math.max(...nodes.values()) > LIMITS.ownerSilenceMs);
}

function lastSeenOf(nodes: Nodes, { known }: Holders): { node: Fingerprint; at: number } | undefined {
  const seen = [...nodes.keys()].flatMap((node) => {
    const at = known.get(node)?.lastSeenAt;
    return at ? { node, at } : [];
  });
  return seen.sort((a, b) => b.at - a.at)[0];
}

async function absentIn(parts: Parts, workspace: Workspace, ids: readonly string[]): Promise<AbsentOwner[]> {
  const owners = parts.store.read(() => quietOwners(parts, workspace, ids));
  if (owners.length === 0) return [];
  const isRecent = (seen: { at: number } | undefined): boolean =>
    seen !== undefined && parts.clock.now() - seen.at <= LIMITS.ownerSilenceMs;
  // The links are asked only about owners that this node cannot answer for itself.
  const neighbours = neighboursIn(parts, workspace);
  const doubtful = owners.filter(([, nodes]) => !isRecent(lastSeenOf(nodes, neighbours)));
  if (doubtful.length === 0) return [];
  const holders = await holdersOf(parts, workspace, [...new Set(doubtful.flatMap(([, nodes]) => [...nodes.keys()]))]);
  return doubtful.flatMap(([agent, nodes]) => {
    const seen = lastSeenOf(nodes, holders);
    if (!seen || isRecent(seen)) return [];
    return { agent, workspace, node: parts.membership.roster().nameOf(seen.node), lastSeenAt: isoTime(seen.at) };
  });
}

/** The owners of the documents in a result who have long been out of touch with the fleet. */
export async function absentOwnersIn(parts: Parts, result: object, home: Workspace): Promise<AbsentOwner[]> {
  const seen = seenIn(parts.records, result, home);
  const workspaces = [...new Set(seen.map(({ workspace }) => workspace as Workspace))];
  const idsIn = (workspace: Workspace): string[] =>
    seen.flatMap((item) => (item.workspace === workspace ? item.id : []));
  return (await Promise.all(workspaces.map((workspace) => absentIn(parts, workspace, idsIn(workspace))))).flat();
}
