import { ByteWriter } from "./bytes.js";
import { FRAME_FORMAT, type Parcel } from "./frame.js";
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

/** JSON writes half of a surrogate pair as an escape. Some model APIs refuse every request that holds one. */
const MAY_HOLD_HALF_PAIR = /\\ud[89a-f]/i;
const wellFormed = (_: string, value: unknown): unknown => (typeof value === "string" ? value.toWellFormed() : value);

/** Undefined if it is not JSON. */
export function decodeBody(body: Buffer): unknown {
  try {
    const json = body.toString("utf8", SALT_BYTES);
    return JSON.parse(json, MAY_HOLD_HALF_PAIR.test(json) ? wellFormed : undefined);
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

/**
 * The parcel's bodies, less those that are not its frame's. A malformed header vouches for none. A later format's
 * are all kept: only a later release can check them.
 */
export function soundBodies({ frame, bodies }: Parcel): Parcel["bodies"] {
  if (frame.format !== FRAME_FORMAT) return bodies;
  return bodies.map((body, index) => (body && isBodyOf(frame.header?.changes[index], body) ? body : null));
}

/** What a log stores of a parcel that was admitted. Release 1 forwards bodies beside a malformed header, unchecked. */
export function storable(parcel: Parcel): Parcel {
  return parcel.frame.header ? parcel : { frame: parcel.frame, bodies: soundBodies(parcel) };
}

/** True if the header names a body that is not there, whether or not this release knows the action. */
export function lacksBody({ frame, bodies }: Parcel): boolean {
  return frame.header?.changes.some(({ bodyHash }, index) => bodyHash !== "" && !bodies[index]) ?? false;
}
