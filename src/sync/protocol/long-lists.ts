import { type Clock, sleepInBackground } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { isReadToEnd } from "./cursor.js";
import type { Mark, Part, Request, Response } from "./messages.js";

// Release 1 refuses a whole message if one list in it names too many logs, and a fleet can hold more than that.

type Exchange = Request<"exchange">;

/** One exchange, in as many requests as its parts need. Only the last asks what else the peer has. */
export async function exchangeInPages(
  whole: Exchange,
  call: (request: Exchange) => Promise<Response<"exchange">>,
): Promise<Response<"exchange">> {
  const request = { ...whole, longLists: true };
  if (whole.parts.length <= LIMITS.workspacesPerMessage) return call(request);
  const size = LIMITS.workspacesPerMessage - 1;
  const answers = new Map<string, Part>();
  const isUnread = ({ workspace, head }: Part): boolean => !isReadToEnd(head, answers.get(workspace)?.cursors);
  let fresh = true;
  for (let start = 0; ; start += size) {
    const parts = whole.parts.slice(start, start + size);
    const isLast = start + size >= whole.parts.length;
    // A listener takes `listAll` with every part read to mean that it holds all that this node has.
    const unread = isLast && whole.parts.slice(0, start).find(isUnread);
    if (unread) parts.push({ workspace: unread.workspace, head: unread.head, cursors: unread.cursors });
    const response = await call({ ...request, parts, listAll: whole.listAll && isLast });
    for (const part of response.parts) if (!answers.has(part.workspace)) answers.set(part.workspace, part);
    fresh &&= response.fresh;
    if (!isLast) continue;
    const others = response.others.filter(({ workspace }) => !answers.has(workspace));
    return { ...response, parts: [...answers.values()], others, fresh };
  }
}

/** A long poll cannot be split. If the peer refuses one for its length, the time passes without hints. */
export async function longPoll(
  request: Request<"wait">,
  clock: Clock,
  call: (request: Request<"wait">) => Promise<Response<"wait">>,
): Promise<Response<"wait">> {
  try {
    return await call({ ...request, longLists: true });
  } catch (error) {
    const isTooLong = request.seen.length > LIMITS.workspacesPerMessage;
    if (!isTooLong || !(error instanceof FleetmemError) || error.code !== "invalid_input") throw error;
    await sleepInBackground(clock, request.timeoutMs);
    return { changed: [] };
  }
}

/** How many logs a dialer can name in one request. It names each that it is told of, so it is told of no more. */
export function listLimitOf({ longLists }: { longLists?: boolean | undefined }): number {
  return longLists ? LIMITS.workspacesPerLongList : LIMITS.workspacesPerMessage;
}

/** An answer that the dialer can read, and whose `others` it can ask for. */
export function withinListLimit(request: Exchange, parts: Part[], others: Mark[]): { parts: Part[]; others: Mark[] } {
  const most = listLimitOf(request);
  return { parts: parts.slice(0, most), others: others.slice(0, Math.max(most - parts.length, 0)) };
}
