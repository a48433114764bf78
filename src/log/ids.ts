import type { Random } from "../clock.js";
import type { Agent, Chain, FrameId, LogId, RecordId, Workspace } from "../names.js";
import { ByteWriter } from "./bytes.js";
import { HASH_BYTES, type Kind, RECORD_ID_BYTES } from "./header.js";

export const LOG_ID_BYTES = 16;
/** chain(0) */
export const EMPTY_CHAIN = "00".repeat(HASH_BYTES) as Chain;

export function nextChain(previous: Chain, frame: FrameId): Chain {
  return new ByteWriter().hex(previous).hex(frame).sha256() as Chain;
}

export function randomLogId(random: Random): LogId {
  return random(LOG_ID_BYTES).toString("hex") as LogId;
}

export function randomRecordId(random: Random): RecordId {
  return random(RECORD_ID_BYTES).toString("hex") as RecordId;
}

/**
 * Two nodes that create the same thing meet in one record. The fields are (agent, subject, key) for a keyed record,
 * (path) for a document, and none for a workspace's settings.
 */
export function derivedRecordId(kind: Kind, workspace: Workspace, ...fields: string[]): RecordId {
  const writer = ByteWriter.for("record").uint(kind, 1).text(workspace);
  for (const field of fields) writer.text(field);
  return writer.sha256().slice(0, RECORD_ID_BYTES * 2) as RecordId;
}

/** `scope` is the subject that a caller is confined to, or "": one end user's keys say nothing about another's. */
export function hashKey(workspace: Workspace, agent: Agent, scope: string, key: string): string {
  return ByteWriter.for("key").text(workspace).text(agent).text(scope).text(key).sha256();
}
