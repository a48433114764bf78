import { distance } from "fastest-levenshtein";
import type { Agent } from "../names.js";
import type { WorkspaceRecords } from "../records/workspace-records.js";
import { didYouMean } from "./wording.js";

const NAMES_EXPLAINED = 10;

/** A notice for the names under which nobody has written in the workspace, with those that come close. */
export function unknownAgents(
  { store, records, workspace }: WorkspaceRecords,
  names: readonly Agent[],
): { notice?: string } {
  const unknown = new Set(names);
  const known = new Set<string>();
  // Newest first, since an agent that is at work ends the search within a few frames.
  const writers = store.values<[Agent | null]>("SELECT agent FROM frames WHERE log = ? ORDER BY position DESC");
  for (const [agent] of unknown.size > 0 ? writers.iterate(records.logOf(workspace)) : []) {
    if (agent) known.add(agent);
    if (agent && unknown.delete(agent) && unknown.size === 0) break;
  }
  const sentences = [...unknown].slice(0, NAMES_EXPLAINED).map((name) => {
    const near = [...known]
      .map((other) => ({ name: other, edits: distance(other, name) }))
      .filter(
        (other) =>
          other.edits <= Math.max(2, name.length / 3) || other.name.includes(name) || name.includes(other.name),
      );
    return `No agent named "${name}" has been seen in "${workspace}". It is stored all the same.${didYouMean(near)}`;
  });
  return sentences.length > 0 ? { notice: sentences.join(" ") } : {};
}
