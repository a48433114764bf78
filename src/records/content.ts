import * as z from "zod";
import manifest from "../../package.json" with { type: "json" };
import { canonicalJson } from "../json.js";
import { decodeBody } from "../log/body.js";
import { sha256Hex } from "../log/bytes.js";
import { FRAME_FORMAT } from "../log/frame.js";
import { ACTION } from "../log/header.js";
import { allKinds, definitionOf } from "./kinds.js";
import type { Content, RecordKind } from "./model.js";

/** The range of a JavaScript date, so that every stored time can be printed. */
export const epochMs = z.int().min(-8.64e15).max(8.64e15);

/** `request` belongs to the one write that stored it, whatever the kind. */
export function isKnownField(kind: RecordKind, name: string): boolean {
  return name === "request" || Object.hasOwn(definitionOf(kind).schema.shape, name);
}

/** Names what this code can read. Two builds may share a version number and still differ in it. */
export function readerId(): string {
  const kinds = allKinds().map(({ number, schema }) => `${number}:${Object.keys(schema.shape)}`);
  return `${manifest.version} ${sha256Hex([FRAME_FORMAT, Object.values(ACTION), ...kinds].join(" ")).slice(0, 16)}`;
}

/** Undefined if the body is malformed. */
export function readContent<K extends RecordKind>(kind: K, body: Buffer): Content<K> | undefined {
  return definitionOf(kind).schema.safeParse(decodeBody(body)).data as Content<K> | undefined;
}

/**
 * Times are left out: two nodes that wrote the same thing a moment apart have no conflict. Unknown fields must never
 * count either: a conflict decides who owns and who governs, and release 1 would not see it.
 */
export function isSameContent(a: Content, b: Content): boolean {
  // Release 1 does not know the last four, so comparing them would show the two releases different conflicts.
  const leftOut = {
    at: undefined,
    expiresAt: undefined,
    purges: undefined,
    replaces: undefined,
    changedAt: undefined,
    episode: undefined,
  };
  const timeless = (content: Content): string => canonicalJson({ ...content, ...leftOut });
  return timeless(a) === timeless(b);
}
