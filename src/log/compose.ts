import type { Random } from "../clock.js";
import { FleetmemError, invariant } from "../errors.js";
import { LIMITS } from "../limits.js";
import type { Author, FrameId, RecordId } from "../names.js";
import { encodeBody, hashBody, SALT_BYTES } from "./body.js";
import { type Parcel, parcelBytes, signFrame } from "./frame.js";
import { type Action, type Change, isWellFormed, type Kind } from "./header.js";
import type { NodeKey } from "./keys.js";

/** A change before it is hashed and signed. */
export interface Draft {
  record: RecordId;
  kind: Kind;
  action: Action;
  parents: readonly FrameId[];
  /** For a put or an append. */
  content?: object;
  owner?: string;
}

export interface Stamp extends Author {
  time: number;
  keyHash: string;
}

function tooLarge(cause: string): FleetmemError {
  return new FleetmemError("too_large", `One write ${cause}.`, "Split it into smaller writes.");
}

/** Salts, hashes and signs one atomic write. */
export function composeParcel(key: NodeKey, random: Random, stamp: Stamp, drafts: readonly Draft[]): Parcel {
  if (drafts.length > LIMITS.frameChanges) throw tooLarge(`can change ${LIMITS.frameChanges} records at most`);
  const salts = random(SALT_BYTES * drafts.length);
  const bodies = drafts.map(({ content }, index) =>
    content ? encodeBody(salts.subarray(index * SALT_BYTES), content) : null,
  );
  const changes = drafts.map(({ record, kind, action, parents, owner = "" }, index): Change => {
    const body = bodies[index];
    return { record, kind, action, parents, owner, bodyHash: body ? hashBody(body) : "" };
  });
  const header = { agent: stamp.agent, session: stamp.session, time: stamp.time, keyHash: stamp.keyHash, changes };
  invariant(isWellFormed(header), "a frame changes a record at most once, and only puts and appends have bodies");
  const parcel = { frame: signFrame(key, stamp.workspace, header), bodies };
  if (parcelBytes(parcel) > LIMITS.parcelBytes) throw tooLarge(`can hold ${LIMITS.parcelBytes} bytes at most`);
  return parcel;
}
