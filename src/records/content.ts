import * as z from "zod";
import manifest from "../../package.json" with { type: "json" };
import { LIMITS } from "../limits.js";
import { decodeBody } from "../log/body.js";
import { sha256Hex } from "../log/bytes.js";
import { FRAME_FORMAT } from "../log/frame.js";
import { ACTION, KIND, type Kind } from "../log/header.js";

// The JSON inside bodies, by kind. Permanent: a later release may add fields, which this one ignores
// when it reads, and carries over when it writes.

/** The range of a JavaScript date, so that every stored time can be printed. */
const epochMs = z.int().min(-8.64e15).max(8.64e15);

/** True if no value lies more than `depth` objects or arrays deep. */
export function isShallow(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => isShallow(inner, depth - 1));
}

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const memory = z.object({
  text: z.string(),
  subject: z.string(),
  at: epochMs,
  tags: z.array(z.string()).optional(),
  meta: z.custom<Record<string, unknown>>((meta) => isJsonObject(meta) && isShallow(meta, LIMITS.metaDepth)).optional(),
  pin: z.boolean().optional(),
  expiresAt: epochMs.optional(),
});

/** A put holds the whole text, an append what it adds. Both name the path, since the header holds no text. */
const document = z.object({ path: z.string(), text: z.string(), open: z.boolean().optional() });

const decision = z.object({
  number: z.int(),
  decision: z.string(),
  rationale: z.string(),
  at: epochMs,
  alternatives: z.array(z.string()).optional(),
  supersedes: z.array(z.string()).optional(),
});

const proposal = z.object({
  path: z.string(),
  text: z.string(),
  base: z.string().optional(),
  reason: z.string().optional(),
  /** The purges of the document that its writer knew of. Release 1 reads the body whatever this holds. */
  purges: z.array(z.string()).optional().catch(undefined),
});

const settings = z.object({ governor: z.string().optional(), deciders: z.array(z.string()).optional() });

const SCHEMAS = {
  [KIND.memory]: memory,
  [KIND.document]: document,
  [KIND.decision]: decision,
  [KIND.proposal]: proposal,
  [KIND.settings]: settings,
} as const;

/** The kinds that live in a workspace. Grants and revocations live in the roster. */
export type RecordKind = keyof typeof SCHEMAS;
export type Content<K extends RecordKind = RecordKind> = z.infer<(typeof SCHEMAS)[K]>;
export type MemoryContent = Content<typeof KIND.memory>;

export function isRecordKind(kind: Kind): kind is RecordKind {
  return kind in SCHEMAS;
}

/** `request` belongs to the one write that stored it, whatever the kind. */
export function isKnownField(kind: RecordKind, name: string): boolean {
  return name === "request" || Object.hasOwn(SCHEMAS[kind].shape, name);
}

/** Names what this code can read. Two builds may share a version number and still differ in it. */
export function readerId(): string {
  const kinds = Object.entries(SCHEMAS).map(([kind, { shape }]) => `${kind}:${Object.keys(shape)}`);
  return `${manifest.version} ${sha256Hex([FRAME_FORMAT, Object.values(ACTION), ...kinds].join(" ")).slice(0, 16)}`;
}

/** Undefined if the body is malformed. */
export function readContent<K extends RecordKind>(kind: K, body: Buffer): Content<K> | undefined {
  return SCHEMAS[kind].safeParse(decodeBody(body)).data as Content<K> | undefined;
}

/** JSON with every object's keys in order, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) =>
    isJsonObject(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}

/**
 * Times are left out: two nodes that wrote the same thing a moment apart have no conflict. Unknown fields must never
 * count either: a conflict decides who owns and who governs, and release 1 would not see it.
 */
export function isSameContent(a: Content, b: Content): boolean {
  // Release 1 does not know `purges`, so comparing it would show the two releases different conflicts.
  const timeless = (content: Content): string =>
    canonicalJson({ ...content, at: undefined, expiresAt: undefined, purges: undefined });
  return timeless(a) === timeless(b);
}
