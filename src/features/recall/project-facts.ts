import type { Workspace } from "../../names.js";
import type { RecordState } from "../../records/model.js";
import { isRecordOf } from "../../records/record.js";
import { MEMORY } from "../memory/kinds.js";

/**
 * Whether it is a fact that was drawn from a hook's episode in another project. The personal workspace has those of
 * every project, and "the tests need Docker" is true of only one.
 */
export function isOfAnotherProject(record: RecordState, project: Workspace): boolean {
  const content = isRecordOf(record, MEMORY) ? record.shown?.content : undefined;
  return (
    content?.meta?.episode !== undefined && content.meta.project === content.subject && content.subject !== project
  );
}
