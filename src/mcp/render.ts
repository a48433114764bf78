import { FleetmemError } from "../errors.js";
import type { ReadReport } from "../features/guard/shapes.js";
import type { Recalled } from "../features/recall/operations/recall.js";
import { LIMITS } from "../limits.js";
import { shortId } from "../names.js";
import type { Memory } from "../records/report.js";
import type { ClientIdentity } from "./connection.js";

type Line = string | false | null | undefined;

const STALE_SEC = 60;
const EXCERPT_CHARS = 300;

export function lines(...all: (Line | Line[])[]): string {
  return all.flat().filter(Boolean).join("\n");
}

/** Further lines are indented, so that stored text cannot pass for another entry or for a word from the server. */
export function hanging(text: string): string {
  return text.replace(/\r\n|[\n\r\u2028\u2029]/g, "\n  ");
}

export function excerpt(text: string, maxChars = EXCERPT_CHARS): string {
  return text.length > maxChars ? `${text.slice(0, maxChars).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

export function memoryLine(memory: Memory & Pick<Recalled, "passage">, seat: ClientIdentity): string {
  const { id, kind, subject, agent, at, workspace, pinned, tags, text, conflicts, passage } = memory;
  const marks = [
    kind !== "memory" && kind,
    agent,
    at.slice(0, 10),
    workspace !== seat.workspace && `in ${workspace}`,
    pinned && "pinned",
    "supersededBy" in memory && "superseded",
    ...tags.map((tag) => `#${tag}`),
  ];
  return lines(
    hanging(`[${shortId(id)}] ${subject} (${marks.filter(Boolean).join(", ")}): ${text}`),
    // A text that was cut short may have lost the part that answers the query.
    passage && !text.includes(passage) && hanging(`  best match, further on: ${passage}`),
    conflicts.map((other) => hanging(`  conflicting version by ${other.agent}: ${excerpt(other.text ?? "(no text)")}`)),
  );
}

/** What a model should know before it trusts a read. */
export function caveats({ freshness, notice, guard }: ReadReport): Line[] {
  const { stalenessSec, needsReseed } = freshness;
  const age = stalenessSec === null ? "has not caught up" : `last caught up ${Math.round(stalenessSec / 60)} min ago`;
  return [
    notice,
    guard && guard.verdict !== "PEER_AVAILABLE" && guard.directive,
    (stalenessSec === null || stalenessSec > STALE_SEC) && `May be stale: this node ${age} with the fleet.`,
    needsReseed && "This node must reseed, and may show what was forgotten elsewhere.",
  ];
}

export function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** The first items that fit in one result, and always the very first. */
export function fitting<Item>(items: readonly Item[], maxBytes: number = LIMITS.mcpResultBytes): Item[] {
  let left = maxBytes;
  const end = items.findIndex((item, index) => {
    left -= bytesOf(item);
    return left < 0 && index > 0;
  });
  return end < 0 ? [...items] : items.slice(0, end);
}

export function offsetOf(typed: unknown): number {
  const offset = Number(typed ?? 0);
  if (Number.isSafeInteger(offset) && offset >= 0) return offset;
  throw new FleetmemError(
    "invalid_input",
    '"offset" must be a whole number.',
    "Pass the nextOffset of the part before.",
  );
}

/** A record with as much of its text from `offset` as one result holds. `nextOffset` is set if more follows. */
export function paged<Item extends { text: string }>(
  item: Item,
  offset = 0,
  maxBytes: number = LIMITS.mcpTextBytes,
): Item & { nextOffset?: number } {
  let end = Math.min(item.text.length, offset + maxBytes);
  while (bytesOf(item.text.slice(offset, end)) > maxBytes + 2) end = offset + Math.floor((end - offset) * 0.8);
  if (end < item.text.length && /[\ud800-\udbff]/.test(item.text.charAt(end - 1))) end--;
  if (offset === 0 && end === item.text.length) return item;
  return { ...item, text: item.text.slice(offset, end), ...(end < item.text.length ? { nextOffset: end } : {}) };
}
