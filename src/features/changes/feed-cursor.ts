import { createCipheriv, createDecipheriv, hkdfSync } from "node:crypto";
import type { Random } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import type { NodeKey } from "../../log/keys.js";

/** A place in a log: after the first `changes` changes of the frame at `position`, whose id starts with `frame`. */
export interface Place {
  position: number;
  changes: number;
  frame: string;
}

export const FRAME_DIGITS = 16;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

const secrets = new WeakMap<NodeKey, Buffer>();

function secretOf(key: NodeKey): Buffer {
  const secret = secrets.get(key) ?? Buffer.from(hkdfSync("sha256", key.toPem(), "", "fleetmem/feed-cursor", 32));
  secrets.set(key, secret);
  return secret;
}

/** Encrypted, and new each time: a plain position would tell a caller confined to one subject how busy the rest are. */
export function sealCursor(key: NodeKey, random: Random, { position, changes, frame }: Place): string {
  const plain = Buffer.alloc(8 + FRAME_DIGITS / 2);
  plain.writeUIntBE(position, 0, 6);
  plain.writeUInt16BE(changes, 6);
  plain.write(frame, 8, "hex");
  const nonce = random(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", secretOf(key), nonce);
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]).toString("base64url");
}

export function openCursor(key: NodeKey, cursor: string): Place {
  try {
    const bytes = Buffer.from(cursor, "base64url");
    const nonce = bytes.subarray(0, NONCE_BYTES);
    const decipher = createDecipheriv("aes-256-gcm", secretOf(key), nonce, { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    const plain = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    return { position: plain.readUIntBE(0, 6), changes: plain.readUInt16BE(6), frame: plain.toString("hex", 8) };
  } catch {
    throw new FleetmemError(
      "invalid_input",
      "That is not a cursor that this node gave out.",
      "Pass one from an earlier answer, 0 to start from the beginning, or none to start now.",
    );
  }
}
