import { FleetmemError } from "../errors.js";
import type { Fingerprint, FrameId, Workspace } from "../names.js";
import { ByteWriter, sha256Hex, tryRead } from "./bytes.js";
import { decodeHeader, encodeHeader, type Header } from "./header.js";
import { checkSignature, fingerprintOf, isSignedBy, type NodeKey, PUBLIC_KEY_BYTES, SIGNATURE_BYTES } from "./keys.js";

/** The version of the header. The envelope around it never changes. */
export const FRAME_FORMAT = 1;

export interface Frame {
  id: FrameId;
  format: number;
  workspace: Workspace;
  signerKey: Buffer;
  signer: Fingerprint;
  /** Undefined when it is malformed or in a format that this release does not know. */
  header: Header | undefined;
  /** Exactly as signed, signature included. They are stored and forwarded, never serialised again. */
  bytes: Buffer;
}

/** A frame with its bodies, by change. Null where a change has none, or it was erased. */
export interface Parcel {
  frame: Frame;
  bodies: readonly (Buffer | null)[];
}

function signedMessage(id: FrameId): Buffer {
  return ByteWriter.for("frame").hex(id).bytes();
}

/** Wraps header bytes of any format in a signed envelope. */
export function signEnvelope(
  key: NodeKey,
  workspace: Workspace,
  format: number,
  header: Buffer,
): Omit<Frame, "header"> {
  const writer = new ByteWriter().uint(format, 2).text(workspace).raw(key.publicKey).block(header);
  const id = writer.sha256() as FrameId;
  const bytes = writer.raw(key.sign(signedMessage(id))).bytes();
  return { id, format, workspace, signerKey: key.publicKey, signer: key.fingerprint, bytes };
}

export function signFrame(key: NodeKey, workspace: Workspace, header: Header): Frame {
  const { id, format, signerKey, signer, bytes } = signEnvelope(key, workspace, FRAME_FORMAT, encodeHeader(header));
  return { id, format, workspace, signerKey, signer, header, bytes };
}

/** Undefined if the envelope is malformed. It does not check the signature. */
export function decodeFrame(bytes: Buffer): Frame | undefined {
  return tryRead(bytes, (reader) => {
    const format = reader.uint(2);
    const workspace = reader.text() as Workspace;
    const signerKey = reader.raw(PUBLIC_KEY_BYTES);
    const header = reader.block();
    reader.raw(SIGNATURE_BYTES);
    return {
      id: sha256Hex(bytes.subarray(0, -SIGNATURE_BYTES)) as FrameId,
      format,
      workspace,
      signerKey,
      signer: fingerprintOf(signerKey),
      header: format === FRAME_FORMAT ? decodeHeader(header) : undefined,
      bytes,
    };
  });
}

export function decodeStored(bytes: Buffer): Frame {
  const frame = decodeFrame(bytes);
  if (frame) return frame;
  throw new FleetmemError(
    "storage_failed",
    "A stored frame is damaged.",
    "Run `fleetmem verify`, then `fleetmem reseed`.",
    {
      reason: "corrupt",
    },
  );
}

export function isWellSigned(frame: Frame): boolean {
  return isSignedBy(frame.signerKey, signedMessage(frame.id), frame.bytes.subarray(-SIGNATURE_BYTES));
}

/** A few signatures are checked sooner in place than by another thread. */
const CHECKED_IN_PLACE = 4;

export async function wellSignedAmong(frames: readonly Frame[]): Promise<Set<Frame>> {
  if (frames.length <= CHECKED_IN_PLACE) return new Set(frames.filter(isWellSigned));
  const verdicts = await Promise.all(
    frames.map(({ signerKey, id, bytes }) =>
      checkSignature(signerKey, signedMessage(id), bytes.subarray(-SIGNATURE_BYTES)),
    ),
  );
  return new Set(frames.filter((_, index) => verdicts[index]));
}

export function parcelBytes({ frame, bodies }: Parcel): number {
  return bodies.reduce((sum, body) => sum + (body?.length ?? 0), frame.bytes.length);
}
