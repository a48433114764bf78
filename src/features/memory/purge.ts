import { FleetmemError } from "../../errors.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import { type Author, type FrameId, shortId } from "../../names.js";
import type { RecordState } from "../../records/model.js";
import { SETTINGS } from "../workspaces/kinds.js";

/** Who asks for a purge. An admin is whoever owns the home of an admin node. */
export interface Purger extends Author {
  isAdmin: boolean;
}

/** `author` is for a document, where it is the owner. */
export function requireMayPurge(purger: Purger, record: RecordState, author: string = record.agent): void {
  if (purger.isAdmin || author === purger.agent) return;
  throw new FleetmemError(
    "forbidden",
    `Only its author, "${author}", or an admin can purge ${shortId(record.id)}.`,
    "Run the command as that agent, or on an admin node.",
  );
}

export function purgeDraft(record: RecordState, owner = ""): Draft {
  const parents = [...new Set([...record.heads, ...record.purges].map((version) => version.id))];
  return { record: record.id, kind: record.kind, action: ACTION.purge, parents, owner };
}

/** The purge that left nothing of the record, if there is one. A document may have been written again since. */
export function lastPurgeOf(record: RecordState): FrameId | undefined {
  return record.heads.every((head) => head.action === ACTION.purge) ? record.purges.at(-1)?.id : undefined;
}

export function requirePurgeable(record: RecordState): RecordState {
  if (record.kind !== SETTINGS) return record;
  throw new FleetmemError(
    "invalid_input",
    `${shortId(record.id)} is the workspace's settings, which hold only agents' names.`,
    "Change them with `fleetmem workspace set`.",
  );
}
