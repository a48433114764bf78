import { ByteWriter, sha256Hex, tryRead } from "../../log/bytes.js";
import { fingerprintOf, isSignedBy, type NodeKey, PUBLIC_KEY_BYTES, SIGNATURE_BYTES } from "../../log/keys.js";
import type { Fingerprint } from "../../names.js";

/** The version of the messages inside. The envelope keeps its layout, so any two releases can say that they differ. */
export const PROTOCOL_VERSION = 1;
export const CHALLENGE_BYTES = 32;

export type Direction = "request" | "response";

export interface Sealed {
  version: number;
  senderKey: Buffer;
  /** The challenge that this message answers; zeros in a greeting. */
  answers: string;
  /** A fresh challenge, which the next message in the other direction must answer. */
  challenge: string;
  body: Buffer;
  signature: Buffer;
}

export const NO_CHALLENGE = "00".repeat(CHALLENGE_BYTES);

type Signed = Pick<Sealed, "version" | "answers" | "challenge" | "body">;

function signedBytes(direction: Direction, from: Fingerprint, to: Fingerprint, message: Signed): Buffer {
  const writer = ByteWriter.for(direction).uint(message.version, 2).hex(from).hex(to);
  return writer.hex(message.answers).hex(message.challenge).hex(sha256Hex(message.body)).bytes();
}

/** A greeting goes out before the peer is known, so it has no recipient and proves nothing. */
export function seal(
  direction: Direction,
  key: NodeKey,
  to: Fingerprint | null,
  content: Omit<Signed, "version">,
): Buffer {
  const message = { ...content, version: PROTOCOL_VERSION };
  const signature = to ? key.sign(signedBytes(direction, key.fingerprint, to, message)) : Buffer.alloc(SIGNATURE_BYTES);
  const writer = new ByteWriter()
    .uint(message.version, 2)
    .raw(key.publicKey)
    .hex(message.answers)
    .hex(message.challenge);
  return writer.block(message.body).raw(signature).bytes();
}

export function readSealed(bytes: Buffer): Sealed | undefined {
  return tryRead(bytes, (reader) => ({
    version: reader.uint(2),
    senderKey: reader.raw(PUBLIC_KEY_BYTES),
    answers: reader.hex(CHALLENGE_BYTES),
    challenge: reader.hex(CHALLENGE_BYTES),
    body: reader.block(),
    signature: reader.raw(SIGNATURE_BYTES),
  }));
}

export function isSealedFor(direction: Direction, to: Fingerprint, message: Sealed): boolean {
  const signed = signedBytes(direction, fingerprintOf(message.senderKey), to, message);
  return isSignedBy(message.senderKey, signed, message.signature);
}
