import { createPublicKey, hash, type KeyObject } from "node:crypto";

// Ed25519 would take most of a simulation's time. This stands in for that one primitive: a signature still binds a key
// to a message, though anyone could make it. All the code that signs and checks is the real code.

export * from "node:crypto";

const publicKeys = new WeakMap<KeyObject, Buffer>();

export function sign(_algorithm: null, message: Uint8Array, key: KeyObject) {
  const publicKey =
    publicKeys.get(key) ??
    Buffer.from((key.type === "public" ? key : createPublicKey(key)).export({ format: "jwk" }).x);
  publicKeys.set(key, publicKey);
  return hash("sha512", Buffer.concat([publicKey, message]), "buffer");
}

export function verify(
  _algorithm: null,
  message: Uint8Array,
  key: KeyObject,
  signature: Uint8Array,
  done?: (error: null, isGood: boolean) => void,
) {
  const isGood = sign(null, message, key).equals(signature);
  return done ? done(null, isGood) : isGood;
}
