import { EMPTY_CHAIN, nextChain } from "../../log/ids.js";
import type { Cursor } from "../../log/port.js";
import type { FrameId, LogId, Position } from "../../names.js";

/** Without the other fields of a log's head or of a stored cursor. */
export function cursorOf({ logId, position, chain }: Cursor): Cursor {
  return { logId, position, chain };
}

export function startOf(logId: LogId): Cursor {
  return { logId, position: 0 as Position, chain: EMPTY_CHAIN };
}

/**
 * Where a receiver's cursor stands once it holds `ids`, which follow `after` in the sender's log.
 * A batch may overlap the cursor. It is refused if it leaves a gap, or tells another history at the cursor.
 */
export function advance(cursor: Cursor, after: Cursor, ids: readonly FrameId[]): Cursor | "gap" | "forked" {
  if (after.position > cursor.position) return "gap";
  let { position, chain } = after;
  for (const id of ids) {
    if (position === cursor.position && chain !== cursor.chain) return "forked";
    position = (position + 1) as Position;
    chain = nextChain(chain, id);
  }
  if (position === cursor.position && chain !== cursor.chain) return "forked";
  return position > cursor.position ? { logId: after.logId, position, chain } : cursor;
}

/** Whether some cursor has reached the head. There is nothing to read of a log that is empty or absent. */
export function isReadToEnd(head: Cursor | undefined, cursors: readonly Cursor[] = []): boolean {
  return !head?.position || cursors.some(({ logId, position }) => logId === head.logId && position >= head.position);
}
