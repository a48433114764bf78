import { describeVault } from "../../call/vault-caveat.js";
import type { ReadReport } from "../../features/guard/shapes.js";
import { shortId } from "../../names.js";
import { ago, duration, plural } from "./layout.js";

/** A read that caught up less than this long ago is current, as far as a person can tell. */
const CURRENT_SEC = 1;

/** What a person must know about any result that came from a read, or from a write that was made with a warning. */
export function noticesOf(result: unknown): string[] {
  const { created, warnings } = result as { created?: boolean; warnings?: string[] };
  const { freshness, notice, guard } = result as Partial<ReadReport>;
  const notices = notice ? [notice] : [];
  if (created !== undefined && warnings) return [...warnings.map((warning) => `warning: ${warning}`), ...notices];
  // A brief states these in its own text.
  if ("caveats" in (result as object)) return [];
  if (!freshness) return notices;
  const { stalenessSec, pending, needsReseed } = freshness;
  if (needsReseed) {
    notices.push("This node may lack changes, forgets among them, until it reseeds. Run `fleetmem sync`.");
  }
  if (guard?.receipts.obligation)
    notices.push(`${guard.directive} Obligation: ${shortId(guard.receipts.obligation.id)}.`);
  else if (stalenessSec === null) notices.push("May be stale: there is no record of catching up with the fleet.");
  else if (stalenessSec >= CURRENT_SEC && guard?.verdict !== "PEER_AVAILABLE")
    notices.push(`May be stale: last caught up ${duration(stalenessSec)} ago.`);
  if (pending > 0) notices.push(`${plural(pending, "write")} here ${pending === 1 ? "is" : "are"} not yet synced.`);
  return [...notices, describeVault(freshness.vault, ago) ?? []].flat();
}
