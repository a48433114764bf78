import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import type { Draft } from "../log/compose.js";
import { ACTION, KIND } from "../log/header.js";
import { type Author, type FrameId, shortId } from "../names.js";
import type { RecordState } from "../records/record.js";
import type { Records } from "../records/records.js";
import { findRecord, type Lookup, noSuchRecord } from "./memory.js";
import { writeRecord } from "./record-write.js";
import type { Keyed, MemoryParts, MemoryWrite } from "./remember.js";

/** Who asks for a purge. An admin is whoever owns the home of an admin node. */
export interface Purger extends Author {
  isAdmin: boolean;
}

function ownerOf(records: Records, record: RecordState): string {
  if (record.kind !== KIND.document) return "";
  return record.shown?.owner || (records.history(record).find((version) => version.owner)?.owner ?? record.agent);
}

/** A document's author is its owner. */
export function requireMayPurge(records: Records, purger: Purger, record: RecordState): void {
  const author = ownerOf(records, record) || record.agent;
  if (purger.isAdmin || author === purger.agent) return;
  throw new FleetmemError(
    "forbidden",
    `Only its author, "${author}", or an admin can purge ${shortId(record.id)}.`,
    "Run the command as that agent, or on an admin node.",
  );
}

export function purgeDraft(records: Records, record: RecordState): Draft {
  const parents = [...new Set([...record.heads, ...record.purges].map((version) => version.id))];
  return { record: record.id, kind: record.kind, action: ACTION.purge, parents, owner: ownerOf(records, record) };
}

/** The purge that left nothing of the record, if there is one. A document may have been written again since. */
export function lastPurgeOf(record: RecordState): FrameId | undefined {
  return record.heads.every((head) => head.action === ACTION.purge) ? record.purges.at(-1)?.id : undefined;
}

function pathOf(records: Records, record: RecordState): string | undefined {
  const content = records.history(record).find((version) => version.content)?.content;
  return content && "path" in content ? content.path : undefined;
}

/** A proposal holds a whole text for its document, so it goes when the document does. */
function proposalsFor(records: Records, document: RecordState): RecordState[] {
  const path = document.kind === KIND.document ? pathOf(records, document) : undefined;
  if (path === undefined) return [];
  return records.ofKind(document.log, KIND.proposal).filter((proposal) => pathOf(records, proposal) === path);
}

function requirePurgeable(records: Records, lookup: Lookup): RecordState {
  const record = findRecord(records, lookup);
  if (!record) throw noSuchRecord(lookup);
  if (record.kind !== KIND.settings) return record;
  throw new FleetmemError(
    "invalid_input",
    `${shortId(record.id)} is the workspace's settings, which hold only agents' names.`,
    "Change them with `fleetmem workspace set`.",
  );
}

/** Erases every text that a record has had, on each node that hears of it. Purging again answers with that purge. */
export function purge(parts: MemoryParts, purger: Purger, prefix: string, keyed: Keyed): Promise<MemoryWrite> {
  const { records } = parts;
  return writeRecord(parts, purger, prefix, keyed, {
    find: requirePurgeable,
    request: (id) => ["purge", id],
    recognises: ({ record, action }, id) => record === id && action === ACTION.purge,
    plan(record) {
      requireMayPurge(records, purger, record);
      const targets = (): RecordState[] => [record, ...proposalsFor(records, record)].slice(0, LIMITS.frameChanges);
      return lastPurgeOf(record) ?? targets().map((target) => purgeDraft(records, target));
    },
  });
}
