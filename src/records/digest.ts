import { ByteWriter } from "../log/bytes.js";
import { HASH_BYTES, type Kind } from "../log/header.js";
import type { RecordId } from "../names.js";
import type { Fold, VersionHeader } from "./model.js";

// A workspace's digest is the hash of a sum of one hash per record. A sum, unlike a hash of a sorted list, follows
// each write in constant time, so `status` costs the same at any size. It compares copies; it does not prove history.

const SUM_BITS = HASH_BYTES * 8;

/** Covers the record's id and heads, or the id alone once it is forgotten. */
export function digestTerm(id: RecordId, kind: Kind, { heads }: Fold<VersionHeader>): bigint {
  const writer = ByteWriter.for("digest").hex(id).uint(kind, 1);
  const ids = heads.map((version) => version.id).sort();
  writer.hex(ids.join(""));
  return BigInt(`0x${writer.sha256()}`);
}

/** The sum modulo 2^256, as hex. */
export function encodeSum(sum: bigint): string {
  return BigInt.asUintN(SUM_BITS, sum)
    .toString(16)
    .padStart(HASH_BYTES * 2, "0");
}

export function digestOfSum(sum: bigint): string {
  return ByteWriter.for("digest").hex(encodeSum(sum)).sha256();
}
