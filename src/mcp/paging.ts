import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";

function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** The first items that fit in one result, and always the very first. */
export function firstThatFit<Item>(items: readonly Item[], maxBytes: number = LIMITS.mcpResultBytes): Item[] {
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
