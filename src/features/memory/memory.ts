import { FleetmemError } from "../../errors.js";
import { shortId } from "../../names.js";
import { findRecord, type Lookup, noSuchRecord } from "../../records/lookup.js";
import type { RecordState } from "../../records/model.js";
import type { Records } from "../../records/records.js";
import { MEMORY, type MemoryContent } from "./kinds.js";

export type MemoryRecord = RecordState<typeof MEMORY>;

export function isExpired({ expiresAt }: Pick<MemoryContent, "expiresAt">, nowMs: number): boolean {
  return expiresAt !== undefined && expiresAt <= nowMs;
}

/** The memory that an id or a prefix names, live or not. */
export function requireMemory(records: Records, lookup: Lookup): MemoryRecord {
  const record = findRecord(records, lookup);
  if (!record) throw noSuchRecord(lookup);
  if (record.kind === MEMORY) return record as MemoryRecord;
  throw new FleetmemError("invalid_input", `${shortId(record.id)} is shared state or a decision, not a memory.`, {
    text: "Change a document with `fleetmem state`, and replace a decision with `fleetmem decide --supersedes`.",
    tool: "Change a document with state_write, and replace a decision by calling decide with supersedes.",
  });
}

/** A memory as a caller gives it, already validated. */
export interface NewMemory {
  text: string;
  subject: string;
  tags?: string[] | undefined;
  meta?: Record<string, unknown> | undefined;
  pin?: boolean | undefined;
  /** Default: now. */
  at?: number | undefined;
  expiresInMs?: number | undefined;
}
