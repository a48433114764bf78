import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { invariant } from "../../errors.js";
import type { FrameId } from "../../names.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { findDocument, versionAfter } from "./document.js";

export function savedDocumentShape() {
  return { id: z.string(), path: z.string(), version: z.string() };
}

export type SavedDocument = Infer<typeof savedDocumentShape>;

export function savedDocument(reader: WorkspaceRecords, path: string, frame: FrameId): SavedDocument {
  const record = findDocument(reader, path);
  invariant(record, "a written document has a record");
  return { id: record.id, path, version: versionAfter(reader, record, frame) };
}
