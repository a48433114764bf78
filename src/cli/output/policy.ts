import { formatDuration } from "../../call/times.js";
import type { Policy } from "../../features/guard/verdict.js";

function bound(seconds: number): string {
  return seconds === 86_400 ? "24h" : formatDuration(Math.round(seconds * 1000));
}

/** A policy's name and bound, and what it does to a fresh read that cannot reach its peers. */
export function describePolicy(policy: Policy | null): string {
  switch (policy?.policy) {
    case "FALLBACK":
      return `fallback, tolerance ${bound(policy.toleranceSec)} (answers from a copy up to that old, and checks it later)`;
    case "WAIT":
      return `wait, max wait ${bound(policy.maxWaitSec)} (asks for a retry until the copy is that old, then defers)`;
    default:
      return `${policy ? "defer" : "none"} (returns no data until a peer answers)`;
  }
}
