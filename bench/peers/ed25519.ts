import { generateKeyPairSync, sign, verify } from "node:crypto";

const { privateKey, publicKey } = generateKeyPairSync("ed25519");

export const signed = (message: Buffer): Buffer => sign(null, message, privateKey);

export const isSigned = (message: Buffer, signature: Buffer): boolean => verify(null, message, publicKey, signature);
