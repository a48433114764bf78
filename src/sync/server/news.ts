import { LIMITS } from "../../limits.js";
import type { Fingerprint } from "../../names.js";
import type { Mark, Part, Request } from "../protocol/messages.js";
import { batchOf, isShared, MessageBudget } from "../protocol/sending.js";
import type { Host } from "./host.js";

/**
 * The frames that go with a hint, so that a few new ones cost a dialer no exchange. Anything else is left to one: news
 * of the roster, a long way to catch up, or a cursor that does not fit this log.
 */
export async function newsFor(
  host: Host,
  peer: Fingerprint,
  request: Request<"wait">,
  changed: readonly Mark[],
): Promise<Part[]> {
  if (request.maxBytes === undefined || changed.length === 0 || changed.length > LIMITS.lightEntries) return [];
  const { log } = host;
  const pair = { log, self: host.key.fingerprint, peer, mesh: host.mesh };
  const roster = await host.roster();
  if (!roster.isAdmitted(peer) || changed.some(({ workspace }) => workspace === roster.log)) return [];
  const budget = new MessageBudget(Math.min(request.maxBytes, LIMITS.lightBytes));
  const parts: Part[] = [];
  for (const { workspace, logId, position } of changed) {
    const { read, chain } = request.seen.find((mark) => mark.workspace === workspace && mark.logId === logId) ?? {};
    if (read === undefined || chain === undefined || position < read || position - read > LIMITS.lightEntries) continue;
    if (!isShared(roster, pair, workspace) || (await log.chainAt(workspace, read)) !== chain) continue;
    const entries = await log.entries(workspace, read, position - read);
    const selection = {
      workspace,
      after: { logId, position: read, chain },
      entries,
      peerLinks: request.links,
      lacks: [],
    };
    parts.push({ workspace, cursors: [], batch: await batchOf(pair, selection, budget) });
  }
  return parts;
}
