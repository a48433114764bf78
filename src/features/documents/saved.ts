import { invariant } from "../../errors.js";
import type { FrameId } from "../../names.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { findDocument, versionAfter } from "./document.js";

export interface SavedDocument {
  id: string;
  path: string;
  version: string;
}

export function savedDocument(reader: WorkspaceRecords, path: string, frame: FrameId): SavedDocument {
  const record = findDocument(reader, path);
  invariant(record, "a written document has a record");
  return { id: record.id, path, version: versionAfter(reader, record, frame) };
}
