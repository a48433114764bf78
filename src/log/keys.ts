import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import type { Fingerprint } from "../names.js";
import { sha256Hex } from "./bytes.js";

export const PUBLIC_KEY_BYTES = 32;
export const SEED_BYTES = 32;
export const SIGNATURE_BYTES = 64;

/** The fixed start of an Ed25519 private key in PKCS #8 (RFC 8410); the seed follows. */
const PKCS8_START = Buffer.from("302e020100300506032b657004220420", "hex");
const PARSED_KEYS_KEPT = 4096;

export function fingerprintOf(publicKey: Uint8Array): Fingerprint {
  return sha256Hex(publicKey) as Fingerprint;
}

export function rawPublicKey(key: KeyObject): Buffer {
  return Buffer.from(key.export({ format: "jwk" }).x ?? "", "base64url");
}

/** A node's identity. */
export class NodeKey {
  readonly publicKey: Buffer;
  readonly fingerprint: Fingerprint;

  constructor(readonly privateKey: KeyObject) {
    this.publicKey = rawPublicKey(privateKey);
    this.fingerprint = fingerprintOf(this.publicKey);
  }

  static fromSeed(seed: Buffer): NodeKey {
    return new NodeKey(createPrivateKey({ key: Buffer.concat([PKCS8_START, seed]), format: "der", type: "pkcs8" }));
  }

  sign(message: Uint8Array): Buffer {
    return sign(null, message, this.privateKey);
  }

  toPem(): string {
    return this.privateKey.export({ format: "pem", type: "pkcs8" }).toString();
  }
}

const parsedKeys = new Map<string, KeyObject>();

function parsedKey(publicKey: Buffer): KeyObject {
  const x = publicKey.toString("base64url");
  let key = parsedKeys.get(x);
  if (!key) {
    if (parsedKeys.size >= PARSED_KEYS_KEPT) parsedKeys.clear();
    key = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
    parsedKeys.set(x, key);
  }
  return key;
}

export function isSignedBy(publicKey: Buffer, message: Uint8Array, signature: Uint8Array): boolean {
  return verify(null, message, parsedKey(publicKey), signature);
}

/** The same check on Node's thread pool, where many run at once and none holds the event loop. */
export function checkSignature(publicKey: Buffer, message: Uint8Array, signature: Uint8Array): Promise<boolean> {
  return new Promise((resolve) =>
    verify(null, message, parsedKey(publicKey), signature, (error, isGood) => resolve(!error && isGood)),
  );
}
