import { LIMITS } from "../../../limits.js";

/** Small models read about 256 tokens, and the rest of a longer text would be ignored. */
const CHUNK_BYTES = 900;
/** A sentence that a cut divides is whole in the next chunk. */
const OVERLAP_BYTES = 150;

/** Where a cut may fall, best first. */
const BREAKS = ["\n\n", "\n", ". ", "。", " "];

function isContinuation(bytes: Buffer, place: number): boolean {
  return ((bytes[place] ?? 0) & 0xc0) === 0x80;
}

/** The best place to cut after `from` and no later than `to`. It never divides a character. */
function cutBetween(bytes: Buffer, from: number, to: number): number {
  for (const mark of BREAKS) {
    const place = bytes.subarray(from, to).lastIndexOf(mark);
    if (place >= 0) return from + place + Buffer.byteLength(mark);
  }
  let place = to;
  while (isContinuation(bytes, place)) place--;
  return place;
}

/** Overlapping pieces that a model can read whole. None is blank, which OpenAI's API refuses. */
export function chunksOf(text: string): string[] {
  const bytes = Buffer.from(text);
  const chunks: string[] = [];
  for (let start = 0; start < bytes.length && chunks.length < LIMITS.chunksPerRecord; ) {
    const isLast = bytes.length - start <= CHUNK_BYTES;
    const end = isLast ? bytes.length : cutBetween(bytes, start + (2 * CHUNK_BYTES) / 3, start + CHUNK_BYTES);
    const chunk = bytes.toString("utf8", start, end).trim();
    if (chunk !== "") chunks.push(chunk);
    start = isLast ? end : cutBetween(bytes, end - OVERLAP_BYTES, end - OVERLAP_BYTES / 3);
  }
  return chunks;
}
