// The bytes of a vault's file. docs/formats.md specifies them, and test/vectors/segment-1.json pins them.
import { createCipheriv, createDecipheriv } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { systemCodeOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { type ByteReader, ByteWriter, tryRead } from "../../log/bytes.js";
import { decodeFrame, type Parcel } from "../../log/frame.js";
import type { Fingerprint, Workspace } from "../../names.js";
import { SEGMENT_ID_BYTES, VAULT_ID_BYTES, type VaultKey } from "./key.js";

const MAGIC = Buffer.from("FMV");
const FORMAT = 1;
const HEAD_BYTES = MAGIC.length + 1 + SEGMENT_ID_BYTES;
const CIPHER = "aes-256-gcm";
/** No key encrypts twice. */
const NONCE = Buffer.alloc(12);
const TAG_BYTES = 16;
const FINGERPRINT_BYTES = 32;
const [BODY, EXPIRED] = [1, 2];

export interface Entry extends Parcel {
  /** By change: when a memory expired, where its body was collected for that. */
  expired: ReadonlyMap<number, number>;
}

/** The most that a segment's writer knew of a node. */
export interface WriterNote {
  node: Fingerprint;
  name: string;
  /** When it last wrote a segment, or 0. */
  at: number;
  /** How many of the vault's frames it has signed. */
  frames: number;
}

export interface Segment {
  /** Above that of every segment that its writer knew of. */
  generation: number;
  /** The id of the vault that this one was rotated from. */
  predecessor: string | undefined;
  workspaces: { name: Workspace; isPersonal: boolean }[];
  writers: WriterNote[];
  entries: Entry[];
}

export type Flaw = "damaged" | "newer" | "too_large" | "malformed";

function writeEntry(writer: ByteWriter, { frame, bodies, expired }: Entry): void {
  const present = bodies.flatMap((body, index) => (body || expired.has(index) ? index : []));
  writer.block(frame.bytes).uint(present.length, 2);
  for (const index of present) {
    const body = bodies[index];
    if (body) writer.uint(index, 2).uint(BODY, 1).block(body);
    else
      writer
        .uint(index, 2)
        .uint(EXPIRED, 1)
        .uint64(Math.max(Math.floor(expired.get(index) ?? 0), 0));
  }
}

export function encodeSegment({ generation, predecessor = "", workspaces, writers, entries }: Segment): Buffer {
  const writer = new ByteWriter()
    .uint64(generation)
    .uint(predecessor.length / 2, 1)
    .hex(predecessor);
  writer.uint(workspaces.length, 2);
  for (const { name, isPersonal } of workspaces) writer.text(name).uint(Number(isPersonal), 1);
  writer.uint(writers.length, 2);
  for (const { node, name, at, frames } of writers) writer.hex(node).text(name).uint64(at).uint64(frames);
  writer.uint(entries.length, 2);
  for (const entry of entries) writeEntry(writer, entry);
  return writer.bytes();
}

function expect(condition: unknown): asserts condition {
  if (!condition) throw new RangeError("the segment is malformed");
}

function readEntry(reader: ByteReader): Entry {
  const frame = decodeFrame(reader.block());
  expect(frame);
  const changes = frame.header?.changes.length;
  const bodies: (Buffer | null)[] = new Array(changes ?? 0).fill(null);
  const expired = new Map<number, number>();
  for (let left = reader.uint(2), last = -1; left > 0; left--) {
    const [index, type] = [reader.uint(2), reader.uint(1)];
    // In a header of any format, a change takes more than 16 bytes.
    expect(index > last && index < (changes ?? Math.min(frame.bytes.length / 16, 0xffff)));
    expect(type === BODY || type === EXPIRED);
    last = index;
    while (bodies.length <= index) bodies.push(null);
    if (type === BODY) bodies[index] = reader.block();
    else expired.set(index, reader.uint64());
  }
  return { frame, bodies, expired };
}

/** Undefined if it is malformed. */
export function decodeSegment(bytes: Buffer): Segment | undefined {
  return tryRead(bytes, (reader) => {
    const list = <Item>(read: () => Item): Item[] => Array.from({ length: reader.uint(2) }, read);
    const [generation, predecessor] = [reader.uint64(), reader.hex(reader.uint(1))];
    expect(generation < 2 ** 48 && [0, 2 * VAULT_ID_BYTES].includes(predecessor.length));
    return {
      generation,
      predecessor: predecessor || undefined,
      workspaces: list(() => ({ name: reader.text() as Workspace, isPersonal: reader.uint(1) === 1 })),
      writers: list(() => ({
        node: reader.hex(FINGERPRINT_BYTES) as Fingerprint,
        name: reader.text().slice(0, LIMITS.nameChars),
        at: reader.uint64(),
        frames: reader.uint64(),
      })),
      entries: list(() => readEntry(reader)),
    };
  });
}

export function seal(key: VaultKey, id: string, plain: Buffer): Buffer {
  const head = new ByteWriter().raw(MAGIC).uint(FORMAT, 1).hex(id).bytes();
  const cipher = createCipheriv(CIPHER, key.segmentKey(id), NONCE).setAAD(head);
  return Buffer.concat([head, cipher.update(deflateRawSync(plain, { level: 3 })), cipher.final(), cipher.getAuthTag()]);
}

function decrypt(key: VaultKey, id: string, file: Buffer): Buffer | undefined {
  const decipher = createDecipheriv(CIPHER, key.segmentKey(id), NONCE).setAAD(file.subarray(0, HEAD_BYTES));
  const packed = decipher.setAuthTag(file.subarray(-TAG_BYTES)).update(file.subarray(HEAD_BYTES, -TAG_BYTES));
  try {
    decipher.final();
    return packed;
  } catch {
    return undefined;
  }
}

/** Nothing is unpacked before it has authenticated. `id` is the one in the file's name. */
export function unseal(key: VaultKey, id: string, file: Buffer): Buffer | Flaw {
  if (file.length < HEAD_BYTES + TAG_BYTES || !file.subarray(0, MAGIC.length).equals(MAGIC)) return "damaged";
  if (file.readUInt8(MAGIC.length) > FORMAT) return "newer";
  const packed = decrypt(key, id, file);
  try {
    return packed ? inflateRawSync(packed, { maxOutputLength: LIMITS.segmentMostBytes }) : "damaged";
  } catch (error) {
    return systemCodeOf(error) === "ERR_BUFFER_TOO_LARGE" ? "too_large" : "malformed";
  }
}

/** `bytes` is its size when unpacked. */
export function openSegment(key: VaultKey, id: string, file: Buffer): (Segment & { bytes: number }) | Flaw {
  const plain = unseal(key, id, file);
  if (typeof plain === "string") return plain;
  const segment = decodeSegment(plain);
  return segment ? { ...segment, bytes: plain.length } : "malformed";
}
