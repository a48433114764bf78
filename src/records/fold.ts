import { ACTION, type Action, type Kind } from "../log/header.js";
import { isAppendable } from "./kinds.js";
import type { Fold, VersionHeader } from "./model.js";

/** Clocks only break ties, and the frame id breaks theirs. */
export function latestFirst(a: VersionHeader, b: VersionHeader): number {
  return b.time - a.time || (a.id < b.id ? 1 : -1);
}

/** Latest first, but each version before its parents, whatever their writers' clocks said. It sorts in place. */
export function inCausalOrder<V extends VersionHeader>(versions: V[]): V[] {
  if (versions.length < 2) return versions;
  const byId = new Map(versions.sort(latestFirst).map((version) => [version.id, version]));
  const times = new Map<V, number>();
  // Earliest first, so that the stack grows only where a clock was wrong. An id is a hash, so there is no cycle.
  const stack = [...versions];
  for (let version = stack.at(-1); version; version = stack.at(-1)) {
    const parents = times.has(version) ? [] : version.parents.flatMap((id) => byId.get(id) ?? []);
    const waiting = parents.filter((parent) => !times.has(parent));
    for (const parent of waiting) stack.push(parent);
    if (waiting.length > 0) continue;
    const own = times.get(version) ?? version.time;
    times.set(
      version,
      parents.reduce((time, parent) => Math.max(time, (times.get(parent) ?? 0) + 1), own),
    );
    stack.pop();
  }
  return versions.sort((a, b) => (times.get(b) ?? 0) - (times.get(a) ?? 0));
}

/** An append names parents only to show which purges it has seen. */
export function supersedes(action: Action): boolean {
  return action !== ACTION.append;
}

/** A purge erases all of a record, except the versions of a document that were written knowing of it. */
export function isPurged(kind: Kind, version: VersionHeader, purges: readonly VersionHeader[]): boolean {
  return purges.some((purge) => !isAppendable(kind) || !version.parents.includes(purge.id));
}

/** A record's state: a pure function of the set of its versions, whatever order they came in. */
export function fold<V extends VersionHeader>(kind: Kind, versions: readonly V[]): Fold<V> {
  const [only] = versions;
  // Most records are one put for life.
  if (versions.length === 1 && only?.action === ACTION.put && !only.superseded) {
    return { forgotten: false, heads: [only], puts: [only], appends: [], purges: [] };
  }
  const purges = versions.filter((version) => version.action === ACTION.purge);
  // A document's path can be used again, so its delete is an ordinary version. Any other forget is final.
  if (!isAppendable(kind) && (purges.length > 0 || versions.some((version) => version.action === ACTION.forget))) {
    return { forgotten: true, heads: [], puts: [], appends: [], purges };
  }
  const named = new Set(versions.filter(({ action }) => supersedes(action)).flatMap(({ parents }) => parents));
  const heads = versions.filter((version) => !version.superseded && !named.has(version.id)).sort(latestFirst);
  const standing = (action: Action): V[] =>
    heads.filter((head) => head.action === action && !isPurged(kind, head, purges));
  return { forgotten: false, heads, puts: standing(ACTION.put), appends: standing(ACTION.append).reverse(), purges };
}
