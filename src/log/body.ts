import { ByteWriter } from "./bytes.js";
import type { Change } from "./header.js";

/** The salt goes when the body is erased, so the hash left in the header confirms no guess at the text. */
export const SALT_BYTES = 16;

/** A body is a salt, then a JSON object in UTF-8. */
export function encodeBody(salt: Buffer, content: object): Buffer {
  const json = JSON.stringify(content);
  const body = Buffer.allocUnsafe(SALT_BYTES + Buffer.byteLength(json));
  body.set(salt.subarray(0, SALT_BYTES));
  body.write(json, SALT_BYTES);
  return body;
}

/** Undefined if it is not JSON. */
export function decodeBody(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString("utf8", SALT_BYTES));
  } catch {
    return undefined;
  }
}

export function hashBody(body: Buffer): string {
  return ByteWriter.for("body").raw(body).sha256();
}

export function isBodyOf(change: Change | undefined, body: Buffer): boolean {
  return change?.bodyHash === hashBody(body);
}
