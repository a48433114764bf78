import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import { definitionOf } from "../../records/kinds.js";
import { findRecord, type Lookup, noSuchRecord } from "../../records/lookup.js";
import type { RecordState } from "../../records/model.js";
import type { Records } from "../../records/records.js";
import { MESSAGE } from "../messages/kinds.js";
import { TASK } from "../tasks/kinds.js";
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
  if (record.kind === TASK || record.kind === MESSAGE) {
    const message = `${shortId(record.id)} is ${definitionOf(record.kind).noun}, not a memory.`;
    throw new FleetmemError("invalid_input", message, {
      text: "Close a task with `fleetmem task cancel`, and a message with `fleetmem inbox ack`. `forget --purge` erases either.",
      tool: "Close a task by calling task with cancel, and a message by calling message with ack.",
    });
  }
  throw new FleetmemError("invalid_input", `${shortId(record.id)} is shared state or a decision, not a memory.`, {
    text: "Change a document with `fleetmem state`, and replace a decision with `fleetmem decide --supersedes`.",
    tool: "Change a document with state_write, and replace a decision by calling decide with supersedes.",
  });
}

/** The ids that a memory will replace: those that it did, and those that are added. */
export function joinedReplaces(id: string, before: readonly string[], added: readonly string[]): string[] {
  const ids = [...new Set([...before, ...added])].filter((other) => other !== id);
  if (ids.length <= LIMITS.replaces) return ids;
  throw new FleetmemError(
    "too_large",
    `The memory ${shortId(id)} would then replace over ${LIMITS.replaces} others. Nothing was changed.`,
    "Forget the others instead, or replace them with a new memory.",
  );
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
  changedAt?: number | undefined;
  episode?: boolean | undefined;
  /** Whole ids. */
  replaces?: readonly string[] | undefined;
  /** It then takes that one's place in the brief, unless `pin` says otherwise. A retry may find it changed. */
  replacesPinned?: boolean | undefined;
}
