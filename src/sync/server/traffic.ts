import type { Part, RequestType } from "../protocol/messages.js";

/** What a listener has done since it started. */
export class Traffic {
  readonly requests: Record<RequestType, number> = {
    join: 0,
    introduce: 0,
    exchange: 0,
    wait: 0,
    visitors: 0,
    vote: 0,
  };
  /** By error code. */
  readonly refusals = new Map<string, number>();
  readonly bytes = { received: 0, sent: 0 };
  /** Whole frames: those that pass as ids are not counted. */
  readonly frames = { received: 0, sent: 0 };
  /** Long polls that are open now. An edge with a worker holds one. */
  waiting = 0;
}

export function wholeFramesIn(parts: readonly Part[]): number {
  let count = 0;
  for (const { batch } of parts) for (const entry of batch?.entries ?? []) if (typeof entry !== "string") count++;
  return count;
}
