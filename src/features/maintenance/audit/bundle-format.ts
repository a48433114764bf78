import * as z from "zod";
import { LIMITS } from "../../../limits.js";
import { ByteWriter } from "../../../log/bytes.js";

// A bundle is JSON Lines: a start; for each log its name, its frames in order and its head; then a seal over every byte
// before it. Permanent: docs/audit.md specifies it.

export const BUNDLE_FORMAT = 1;

const hex = (bytes: number): z.ZodString => z.string().regex(new RegExp(`^[0-9a-f]{${bytes * 2}}$`));

export const startSchema = z.object({
  type: z.literal("fleetmem-bundle"),
  format: z.int(),
  fleet: hex(32),
  publicKey: hex(32),
  createdAt: z.string().max(LIMITS.nameChars),
});

export const lineSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("log"), workspace: z.string().max(LIMITS.nameChars), logId: hex(16), local: z.boolean() }),
  z.object({ type: z.literal("frame"), bytes: z.string(), bodies: z.array(z.string().nullable()).optional() }),
  z.object({ type: z.literal("head"), position: z.int(), chain: hex(32) }),
  z.object({ type: z.literal("seal"), signature: hex(64) }),
]);

export type BundleStart = z.infer<typeof startSchema>;
export type BundleLine = z.infer<typeof lineSchema>;

export function encodeLine(line: BundleStart | BundleLine): string {
  return `${JSON.stringify(line)}\n`;
}

/** What the node signs, given the SHA-256 of all lines before the seal. */
export function sealedMessage(digest: Buffer): Buffer {
  return ByteWriter.for("bundle").raw(digest).bytes();
}
