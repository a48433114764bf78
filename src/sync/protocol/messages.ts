import { Decoder, Encoder } from "@msgpack/msgpack";
import * as z from "zod";
import { type ErrorCode, FleetmemError, isErrorCode } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { decodeFrame, type Parcel } from "../../log/frame.js";
import type { Chain, Fingerprint, FrameId, LogId, Position, Workspace } from "../../names.js";

// The bodies of requests and responses between peers, as MessagePack. docs/protocol.md explains them.
// Fields that a release does not know are ignored, so later releases may add some.

const MAX_CHANGES = 65_535;

export function hex<T>(bytes: number): z.ZodType<T> {
  return z.string().regex(new RegExp(`^[0-9a-f]{${bytes * 2}}$`)) as unknown as z.ZodType<T>;
}

/** Built on first use: a command on a node without links never needs them. */
const schemas = z.util.cached(() => {
  const frameId = hex<FrameId>(32);
  const chain = hex<Chain>(32);
  const logId = hex<LogId>(16);
  const position = z.int().min(0) as unknown as z.ZodType<Position>;
  const workspace = z.string().min(1).max(LIMITS.nameChars) as unknown as z.ZodType<Workspace>;
  /** Decoding a Buffer yields views of it, which are Buffers too. */
  const bytes = z.custom<Buffer>((value) => Buffer.isBuffer(value));
  const perWorkspace = <T extends z.ZodType>(item: T): z.ZodArray<T> => z.array(item).max(LIMITS.workspacesPerLongList);

  const cursor = z.object({ logId, position, chain });
  const parcel = z.object({ frame: bytes, bodies: z.array(bytes.nullable()).max(MAX_CHANGES) });
  const bodyRef = z.object({ frame: frameId, index: z.int().min(0).max(MAX_CHANGES) });
  const fault = z.object({ code: z.string(), message: z.string(), hint: z.string() });

  /** What follows `after` in the sender's log. A frame that the receiver probably has is its id alone. */
  const batch = z.object({ after: cursor, entries: z.array(z.union([frameId, parcel])).max(LIMITS.batchEntries) });

  /** What one side has to say about one workspace. Both directions use the same shape. */
  const part = z.object({
    workspace,
    head: cursor.optional(),
    /** How far the sender has read the receiver's log, for the last few log ids. */
    cursors: z.array(cursor).max(LIMITS.cursorsOffered),
    batch: batch.optional(),
    /** Ids from the last batch that must come whole. */
    lacks: z.array(frameId).max(LIMITS.batchEntries).optional(),
    wants: z.array(bodyRef).max(LIMITS.bodiesWanted).optional(),
    bodies: z.array(bodyRef.extend({ bytes })).max(LIMITS.bodiesWanted).optional(),
    /** Wanted bodies that the sender collected, because their memories had expired. */
    expired: z
      .array(bodyRef.extend({ expiresAt: z.int() }))
      .max(LIMITS.bodiesWanted)
      .optional(),
    fault: fault.optional(),
    /** The listener is being refilled, and may lack writes to this workspace that it once had. */
    partial: z.boolean().optional(),
  });

  const fingerprint = hex<Fingerprint>(32);
  const links = z.array(fingerprint).max(LIMITS.workspacesPerMessage);
  const mark = z.object({ workspace, logId, position });

  const name = z.string().max(LIMITS.nameChars);
  const software = z.object({ release: name, capabilities: z.array(name).max(LIMITS.capabilities) });

  /** What a node says of itself: what it runs, whom it dials, and the quorum that it believes in. */
  const peerState = software.partial().extend({
    links,
    quorum: z.object({ writes: z.int(), size: z.int(), members: links }).nullable(),
    /** False while it may lack writes that it once confirmed. */
    settled: z.boolean(),
    /** While it is being refilled: some of the members that it waits for, the caller first if it is one. */
    refilling: z.object({ awaited: links, isRosterCurrent: z.boolean() }).optional(),
  });

  /** The dialer accepts lists of more logs than release 1 does. */
  const longLists = z.boolean().optional();

  const request = z.discriminatedUnion("type", [
    z.object({ type: z.literal("join"), secret: z.string().max(256), name: z.string().max(LIMITS.nameChars) }),
    z.object({
      type: z.literal("introduce"),
      grants: z.array(parcel).max(LIMITS.grantChain),
      beforeJoin: z.boolean().optional(),
    }),
    z.object({ type: z.literal("visitors"), workspace, nodes: links.optional() }),
    z.object({
      type: z.literal("vote"),
      /** MessagePack again, so that it can be signed and passed on as it is. See sync/voting/ballots.ts. */
      ballot: bytes,
      /** Of the node that asks, where that is not the sender. */
      origin: z.object({ key: bytes, signature: bytes }).optional(),
      entry: parcel.optional(),
      voters: z.array(fingerprint).max(LIMITS.voters),
      /** The nodes that have been asked already, how many must agree, and how long the sender waits. */
      asked: links,
      hops: z.int().min(0).max(LIMITS.ballotHops),
      need: z.int().min(1),
      withinMs: z.number().min(0),
    }),
    software.partial().extend({
      type: z.literal("exchange"),
      parts: perWorkspace(part),
      links,
      listAll: z.boolean(),
      fresh: z.boolean(),
      /** Roughly the most that the answer should carry. */
      maxBytes: z.int().min(1).optional(),
      longLists,
    }),
    z.object({
      type: z.literal("wait"),
      seen: perWorkspace(mark.extend({ read: position, chain: chain.optional() })),
      links,
      timeoutMs: z.int().min(0),
      /** Asks for new frames with the answer, where `chain` is given, up to about this much. */
      maxBytes: z.int().min(1).optional(),
      longLists,
    }),
  ]);

  const responses = {
    join: z.object({ fleet: fingerprint, grants: z.array(parcel).max(2 * LIMITS.grantChain) }),
    introduce: z.object({}),
    visitors: z.object({
      visitors: z
        .array(z.object({ node: fingerprint, agoMs: z.number(), software: software.optional() }))
        .max(LIMITS.visitorsListed),
    }),
    exchange: z.object({
      parts: perWorkspace(part),
      /** With `listAll`: the shared workspaces that the request did not name. */
      others: perWorkspace(mark),
      standing: peerState,
      /** With `fresh`: whether the sender first caught up with its own quorum. */
      fresh: z.boolean(),
      nowMs: z.number(),
    }),
    wait: z.object({ changed: perWorkspace(mark), parts: perWorkspace(part).optional() }),
    vote: z.object({ answers: z.array(z.unknown()).max(LIMITS.voters) }),
  };

  return { parcel, batch, part, fault, mark, peerState, request, responses };
});

type Schemas = typeof schemas.value;
export type WireParcel = z.infer<Schemas["parcel"]>;
export type Batch = z.infer<Schemas["batch"]>;
export type Part = z.infer<Schemas["part"]>;
export type Fault = z.infer<Schemas["fault"]>;
export type Mark = z.infer<Schemas["mark"]>;
export type PeerState = z.infer<Schemas["peerState"]>;
export type RequestType = keyof Schemas["responses"];
export type Request<T extends RequestType = RequestType> = Extract<z.infer<Schemas["request"]>, { type: T }>;
export type Response<T extends RequestType = RequestType> = z.infer<Schemas["responses"][T]>;

/** Refusals that the dialer mends by itself, so users never see them. */
export const STALE_CHALLENGE = "stale_challenge";
export const UNKNOWN_NODE = "unknown_node";

const encoder = new Encoder({ ignoreUndefined: true });
const decoder = new Decoder({ maxArrayLength: MAX_CHANGES, maxMapLength: 256, maxStrLength: 65_535, maxExtLength: 0 });

export function encodeMessage(message: object): Buffer {
  const encoded = encoder.encode(message);
  return Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length);
}

function malformed(cause: string): FleetmemError {
  return new FleetmemError(
    "invalid_input",
    `A message between peers is malformed: ${cause}.`,
    "Check that both nodes run an unmodified release of fleetmem.",
  );
}

export function decode(body: Buffer): unknown {
  try {
    return decoder.decode(body);
  } catch {
    throw malformed("it is not MessagePack");
  }
}

export function parse<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw malformed(`see its field "${error.issues[0]?.path.join(".")}"`);
  return data;
}

export function decodeRequest(body: Buffer): Request {
  return parse(schemas.value.request, decode(body));
}

export function decodeResponse<T extends RequestType>(type: T, body: Buffer): Response<T> | { error: Fault } {
  const value = decode(body);
  const { fault, responses } = schemas.value;
  const refusal = (value as { error?: unknown } | null)?.error;
  return refusal ? { error: parse(fault, refusal) } : (parse<unknown>(responses[type], value) as Response<T>);
}

export function isRefusal(response: object): response is { error: Fault } {
  return "error" in response;
}

export function toWire({ frame, bodies }: Parcel): WireParcel {
  return { frame: frame.bytes, bodies: [...bodies] };
}

/** Undefined if the frame's envelope is malformed. */
export function fromWire(wire: WireParcel): Parcel | undefined {
  const frame = decodeFrame(wire.frame);
  return frame && { frame, bodies: wire.bodies };
}

export function faultOf({ code, message, hint }: FleetmemError): Fault {
  return { code, message, hint };
}

export function errorOf({ code, message, hint }: Fault): FleetmemError {
  const known: ErrorCode = isErrorCode(code) ? code : code === UNKNOWN_NODE ? "unauthenticated" : "peer_unreachable";
  return new FleetmemError(known, message, hint);
}
