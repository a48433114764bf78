import type { Agent, FrameId, RecordId } from "../names.js";
import { type ByteReader, ByteWriter, tryRead } from "./bytes.js";

// These numbers are permanent. docs/formats.md specifies the bytes.

/** The kinds that the log and the roster treat specially. Each feature declares its own, in its kinds.ts. */
export const KIND = { memory: 1, grant: 6, revocation: 7, voters: 10 } as const;
export const ACTION = { put: 1, append: 2, forget: 3, purge: 4 } as const;

export type Kind = number;
export type Action = (typeof ACTION)[keyof typeof ACTION];

export const RECORD_ID_BYTES = 16;
export const HASH_BYTES = 32;

export interface Change {
  record: RecordId;
  kind: Kind;
  action: Action;
  parents: readonly FrameId[];
  /** "" where the change has no body. */
  bodyHash: string;
  /** A document's owner; "" for other kinds. */
  owner: string;
}

export interface Header {
  agent: Agent;
  session: string;
  /** Hybrid time, in microseconds since the epoch. Change i happens at `time + i`. */
  time: number;
  /** "" where the write had no key. */
  keyHash: string;
  changes: readonly Change[];
}

function writeOptionalHash(writer: ByteWriter, hash: string): ByteWriter {
  return writer.uint(hash.length / 2, 1).hex(hash);
}

function readOptionalHash(reader: ByteReader): string {
  const size = reader.uint(1);
  if (size !== 0 && size !== HASH_BYTES) throw new RangeError("a hash has the wrong length");
  return reader.hex(size);
}

function readList<T>(reader: ByteReader, readItem: (reader: ByteReader) => T): T[] {
  const items: T[] = [];
  for (let left = reader.uint(2); left > 0; left--) items.push(readItem(reader));
  return items;
}

export function encodeHeader(header: Header): Buffer {
  const writer = new ByteWriter().text(header.agent).text(header.session).uint64(header.time);
  writeOptionalHash(writer, header.keyHash).uint(header.changes.length, 2);
  for (const change of header.changes) {
    writer.hex(change.record).uint(change.kind, 1).uint(change.action, 1).uint(change.parents.length, 2);
    for (const parent of change.parents) writer.hex(parent);
    writeOptionalHash(writer, change.bodyHash).text(change.owner);
  }
  return writer.bytes();
}

function readChange(reader: ByteReader): Change {
  return {
    record: reader.hex(RECORD_ID_BYTES) as RecordId,
    kind: reader.uint(1),
    action: reader.uint(1) as Action,
    parents: readList(reader, () => reader.hex(HASH_BYTES) as FrameId),
    bodyHash: readOptionalHash(reader),
    owner: reader.text(),
  };
}

/** Kinds and actions are passed on as found: a later release may have written them. */
export function decodeHeader(bytes: Buffer): Header | undefined {
  return tryRead(bytes, (reader) => ({
    agent: reader.text() as Agent,
    session: reader.text(),
    time: reader.uint64(),
    keyHash: readOptionalHash(reader),
    changes: readList(reader, readChange),
  }));
}

export function carriesBody(action: Action): boolean {
  return action === ACTION.put || action === ACTION.append;
}

const ACTIONS: ReadonlySet<number> = new Set(Object.values(ACTION));

/** True if each change has a known action, a body just where that needs one, and a record of its own. */
export function isWellFormed(header: Header | undefined): header is Header {
  if (!header) return false;
  const isSound = ({ action, bodyHash }: Change): boolean =>
    ACTIONS.has(action) && carriesBody(action) === (bodyHash !== "");
  const records = new Set(header.changes.map((change) => change.record));
  return records.size === header.changes.length && header.changes.every(isSound);
}
