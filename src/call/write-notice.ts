import { LIMITS } from "../limits.js";
import type { Workspace } from "../names.js";
import { localWarnings } from "../roster/local-notice.js";
import type { Call } from "./call.js";
import type { Uses } from "./parts.js";

export type NoticeParts = Uses<"frames" | "links" | "membership" | "store">;

/** A peer that is merely away is no news: working offline is normal. One that answers and refuses the write is. */
function refusalsOf({ parts: { links, frames } }: Call<NoticeParts>, workspaces: readonly Workspace[]): string[] {
  const faults = links.fingerprints().flatMap((peer) =>
    workspaces.flatMap((workspace) => {
      const fault = links.progressIn(peer, workspace)?.error;
      return fault && !frames.logOf(workspace)?.local
        ? `Saved here, but not synced. ${fault.message} ${fault.hint}`
        : [];
    }),
  );
  return [...new Set(faults)];
}

/** Adds a `notice` to the result of a write that stays on this node though nobody chose so. */
export function withWriteNotice(
  call: Call<NoticeParts>,
  result: { workspaces?: Workspace[]; notice?: string; copies?: number },
): object {
  // An import names the workspaces that it wrote to. Any other write has gone to the caller's.
  const written = result.workspaces ?? [call.workspaceIfAny() ?? []].flat();
  const refusals = (result.copies ?? 1) > 1 ? [] : refusalsOf(call, written);
  const warnings = [...localWarnings(call.parts.membership, written), ...refusals];
  if (warnings.length === 0) return result;
  return { ...result, notice: [result.notice ?? [], warnings.slice(0, LIMITS.localNoticesShown)].flat().join("\n") };
}
