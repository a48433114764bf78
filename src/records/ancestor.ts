import { ACTION } from "../log/header.js";
import type { FrameId } from "../names.js";
import { latestFirst } from "./fold.js";
import type { VersionHeader } from "./model.js";

function ancestry<V extends VersionHeader>(byId: ReadonlyMap<FrameId, V>, head: V): Set<V> {
  const found = new Set([head]);
  for (const { parents } of found) {
    for (const parent of parents.flatMap((id) => byId.get(id) ?? [])) found.add(parent);
  }
  return found;
}

/** The versions that none of the others names as a parent. */
function tips<V extends VersionHeader>(versions: readonly V[]): V[] {
  const named = new Set(versions.flatMap((version) => version.parents));
  return versions.filter((version) => !named.has(version.id));
}

/**
 * The put whose word holds while heads conflict: their common ancestor, else the earliest root. Neither side can then
 * take a document or a workspace for itself by writing offline.
 */
export function commonAncestor<V extends VersionHeader>(history: readonly V[], heads: readonly V[]): V | undefined {
  const byId = new Map(
    history.filter(({ action }) => action !== ACTION.append).map((version) => [version.id, version]),
  );
  const lines = heads.map((head) => ancestry(byId, byId.get(head.id) ?? head));
  const reached = [...new Set(lines.flatMap((line) => [...line]))].sort(latestFirst);
  const shared = new Set(reached.filter((version) => lines.every((line) => line.has(version))));
  const [ancestor] = tips([...shared]);
  if (ancestor?.action === ACTION.put) return ancestor;

  // After a delete, each side began the document anew.
  const own = reached.filter((version) => !shared.has(version) && version.action === ACTION.put);
  const ids = new Set(own.map((version) => version.id));
  return own.findLast(({ parents }) => !parents.some((parent) => ids.has(parent)));
}
