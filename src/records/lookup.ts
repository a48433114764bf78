import { FleetmemError } from "../errors.js";
import { shortId, type Workspace } from "../names.js";
import { MEMORY_KIND } from "./kinds.js";
import type { Content, RecordState } from "./model.js";
import type { Records } from "./records.js";

/** Where a caller looks for a record. With `about`, records of other subjects do not exist. */
export interface Lookup {
  workspace: Workspace;
  id: string;
  about?: string | undefined;
}

function isAbout(records: Records, record: RecordState, subject: string): boolean {
  if (record.kind !== MEMORY_KIND) return false;
  const content = record.shown?.content ?? records.history(record).find((version) => version.content)?.content;
  return (content as Content<typeof MEMORY_KIND> | undefined)?.subject === subject;
}

export function findRecord(records: Records, { workspace, id, about }: Lookup): RecordState | undefined {
  return records.findByPrefix(
    workspace,
    id,
    about === undefined ? undefined : (record) => isAbout(records, record, about),
  );
}

export function noSuchRecord({ workspace, id }: Lookup): FleetmemError {
  return new FleetmemError("not_found", `The workspace "${workspace}" has no record with the id "${id}".`, {
    text: "Find the id with `fleetmem recall` or `fleetmem list`, or run `fleetmem sync` if it was written elsewhere.",
    tool: "Call recall with a query to find the id.",
  });
}

/** Why a record that exists cannot be read. */
export function notReadable(record: RecordState, expired = false): FleetmemError {
  const id = shortId(record.id);
  const because = (cause: string, text: string, tool: string): FleetmemError =>
    new FleetmemError("not_found", `The record ${id} ${cause}.`, { text, tool });
  const anew = "If it is true again, call remember.";
  if (record.shown?.expiredAt != null)
    return because("has expired, and its text was collected", "Write it again with `fleetmem remember`.", anew);
  if (expired) return because("has expired", `Renew it with \`fleetmem revise ${id} TEXT --expires DURATION\`.`, anew);
  if (record.shown)
    return because("is unavailable: its text has not reached this node", "Run `fleetmem sync`.", "Try again later.");
  if (record.purges.length > 0 && record.heads.length <= 1)
    return because("was purged", "Nothing of it is kept.", anew);
  if (record.forgotten) return because("was forgotten", `\`fleetmem restore ${id}\` makes a new memory of it.`, anew);
  return because(
    "was deleted",
    `\`fleetmem history ${id}\` shows what it held.`,
    "Call state_read to list the documents.",
  );
}
