import { derivedRecordId } from "../../../log/ids.js";
import type { RecordId, Workspace } from "../../../names.js";
import type { Records } from "../../../records/records.js";
import { MEMORY } from "../../memory/kinds.js";

/** An episode's facts are stored in one frame, and numbered from 0 without a gap. */
export function factId(workspace: Workspace, episode: RecordId, place: number): RecordId {
  return derivedRecordId(MEMORY, workspace, "", "fact", episode, String(place));
}

/** The facts that were drawn from an episode, and are not forgotten. */
export function factsOf(records: Records, workspace: Workspace, episode: RecordId): RecordId[] {
  const ids: RecordId[] = [];
  for (let place = 0; ; place++) {
    const fact = records.find(workspace, factId(workspace, episode, place), MEMORY);
    if (!fact) return ids;
    if (!fact.forgotten) ids.push(fact.id);
  }
}
