import { canonicalJson, isJsonObject } from "../../json.js";
import { ByteWriter } from "../../log/bytes.js";
import { fingerprintOf, isSignedBy, type NodeKey, PUBLIC_KEY_BYTES } from "../../log/keys.js";
import type { Policy, Verdict } from "./verdict.js";

const RECEIPT_FORMAT = 1;

/** A record as a read showed it. */
export interface Seen {
  workspace: string;
  id: string;
  version: string;
  /** A decision can be superseded without getting a new version. */
  supersededBy?: string | undefined;
}

/** How far this node's own log of a workspace went at the time of a read. */
export interface LogMark {
  workspace: string;
  position: number;
  /** Some text had not arrived, so a read can change with no new frame. */
  incomplete?: boolean | undefined;
}

export interface Claims {
  checkpoint: {
    peer: string;
    fingerprint: string | null;
    lastSyncAt: string | null;
    cursors: { workspace: string; logId: string; position: number; chain: string }[];
  };
  /** `heldBy` is the agent whose own policy it is; null for the node's. */
  policy: (Policy | { policy: null }) & { heldBy: string | null };
  staleness: { stalenessSec: number | null; verdict: Verdict; cause: string | null };
  obligation: { id: string; purpose: string; seen: Seen[]; logs: LogMark[] };
}

/** What the receipts of one verdict have in common, so that they cannot be mixed with another's. */
export interface Occasion {
  at: string;
  agent: string | null;
  digest: string;
}

interface Seal extends Occasion {
  format: number;
  node: string;
  publicKey: string;
}

export type Receipt<Type extends keyof Claims> = { type: Type } & Claims[Type] & Seal & { signature: string };

export interface Receipts {
  checkpoint: Receipt<"checkpoint">;
  policy: Receipt<"policy">;
  staleness: Receipt<"staleness">;
  /** Only a fallback has one. */
  obligation: Receipt<"obligation"> | null;
}

function signedBytes(unsigned: object): Buffer {
  return ByteWriter.for("receipt")
    .block(Buffer.from(canonicalJson(unsigned)))
    .bytes();
}

export function signReceipt<Type extends keyof Claims>(
  key: NodeKey,
  occasion: Occasion,
  type: Type,
  claim: Claims[Type],
): Receipt<Type> {
  const publicKey = key.publicKey.toString("hex");
  const seal: Seal = { ...occasion, format: RECEIPT_FORMAT, node: key.fingerprint, publicKey };
  const unsigned = Object.assign({ type }, claim, seal);
  return Object.assign(unsigned, { signature: key.sign(signedBytes(unsigned)).toString("hex") });
}

function isAuthentic({ signature, ...unsigned }: Record<string, unknown>, node: string): boolean {
  const publicKey = Buffer.from(String(unsigned.publicKey), "hex");
  return (
    publicKey.length === PUBLIC_KEY_BYTES &&
    fingerprintOf(publicKey) === node &&
    isSignedBy(publicKey, signedBytes(unsigned), Buffer.from(String(signature), "hex"))
  );
}

/** What is wrong with the receipts of one verdict, which `node` should have signed. */
export function faultsOfReceipts(receipts: unknown, node: string): string[] {
  if (!isJsonObject(receipts)) return ["the receipts are unreadable"];
  const staleness = isJsonObject(receipts.staleness) ? receipts.staleness : {};
  const isFallback = staleness.verdict === "USE_STALE_FALLBACK";
  return ["checkpoint", "policy", "staleness", ...(isFallback ? ["obligation"] : [])].flatMap((type) => {
    const receipt = receipts[type];
    if (!isJsonObject(receipt) || receipt.type !== type) return `the ${type} receipt is missing`;
    if (!isAuthentic(receipt, node)) return `the ${type} receipt fails its signature`;
    const isSameOccasion = ["at", "agent", "digest"].every((field) => receipt[field] === staleness[field]);
    return isSameOccasion ? [] : `the ${type} receipt belongs to another verdict`;
  });
}
