import { LIMITS } from "../../limits.js";

const SHRINK_AFTER_FAILURE = 4;

function withinLimits(bytes: number): number {
  return Math.round(Math.min(Math.max(bytes, LIMITS.batchLeastBytes), LIMITS.batchBytes));
}

/**
 * Fits one link's messages to its speed. A message that is cut off is lost whole, and a small write waits behind the
 * one under way, so each should take only a few seconds.
 */
export class MessageSize {
  /** How much the next message should carry, each way. A single frame may be larger. */
  bytes = withinLimits(LIMITS.batchFirstBytes);

  /** An exchange has ended, and its larger message had this size. A small one shows latency, not speed. */
  carried(bytes: number, tookMs: number): void {
    if (bytes >= this.bytes / 2) this.bytes = withinLimits((bytes * LIMITS.batchTargetMs) / Math.max(tookMs, 1));
  }

  failed(): void {
    this.bytes = withinLimits(this.bytes / SHRINK_AFTER_FAILURE);
  }

  /** How long a request may go unanswered. Buffers on the way hide an upload's progress, so its size must decide. */
  timeoutMs(requestBytes: number): number {
    return Math.min(Math.ceil(LIMITS.peerRequestMs * Math.max(requestBytes / this.bytes, 1)), LIMITS.peerUploadMs);
  }
}
