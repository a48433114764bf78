import { isoTime } from "../clock.js";
import { seenIn } from "../guard/difference.js";
import { formatAge } from "../guard/verdict.js";
import { LIMITS } from "../limits.js";
import { KIND } from "../log/header.js";
import type { Fingerprint, RecordId, Workspace } from "../names.js";
import { type DocumentRecord, ownerOf } from "../state/document.js";
import { nodesOfAgent } from "../state/owner-nodes.js";
import { type Holders, holdersOf, neighboursIn } from "../sync/holders.js";
import type { Parts } from "./parts.js";

/** A fresh read has all that reached the fleet. An owner who is out of touch may have written more. */
export interface AbsentOwner {
  agent: string;
  workspace: string;
  /** Of the nodes on which it writes, the one that was in touch last, and when. */
  node: string;
  lastSeenAt: string;
}

type Nodes = Map<Fingerprint, number>;

/** For each owner of these documents who works on other nodes and has not written lately: those nodes. */
function quietOwners(parts: Parts, workspace: Workspace, ids: readonly string[]): [string, Nodes][] {
  const { store, records, key, clock } = parts;
  const shelf = { store, records, workspace };
  const refs = new Map<string, number[]>();
  for (const id of ids) {
    const record: DocumentRecord | undefined = records.find(workspace, id as RecordId, KIND.document);
    if (!record) continue;
    const owner = ownerOf(shelf, record);
    refs.set(owner, [...(refs.get(owner) ?? []), record.ref]);
  }
  return [...refs]
    .map(([owner, owned]): [string, Nodes] => [owner, nodesOfAgent(shelf, owner, owned)])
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

export function describeAbsence({ agent, node, lastSeenAt }: AbsentOwner, nowMs: number): string {
  const age = formatAge((nowMs - Date.parse(lastSeenAt)) / 1000);
  return `The owner ${agent} may have changes that have not arrived: its node, ${node}, was last in touch ${age} ago.`;
}
