import { FleetmemError } from "../errors.js";
import type { Committed } from "../records/writer.js";
import { countFailure } from "../store/counters.js";
import type { Call } from "./call.js";
import type { Uses } from "./parts.js";

export type ConfirmationParts = Uses<"replication" | "store">;

/**
 * Every write ends here, and gets its number of copies. `push` sends it before returning even where a worker would do
 * so later. `saved` is what the caller would have been told, `id` first of all, and goes into `quorum_not_met`.
 */
export async function replicate(
  { parts, caller }: Call<ConfirmationParts>,
  { workspace, position }: Pick<Committed, "workspace" | "position">,
  saved: Record<string, unknown>,
  mode: "push" | "background" = "background",
): Promise<number> {
  const { copies, required, cause } = await parts.replication.afterWrite(
    workspace,
    position,
    caller.local ? "local" : mode,
  );
  if (copies >= required) return copies;
  countFailure(parts.store, "quorum_not_met");
  throw new FleetmemError(
    "quorum_not_met",
    `The write is saved, but unconfirmed: ${copies} of the ${required} nodes needed have it. It spreads when peers return.${cause ? ` ${cause.message}` : ""}`,
    {
      text: caller.local
        ? "No peer was asked, because of --local. To wait for them, repeat the same call without it."
        : "To wait for it again, repeat the same call. `fleetmem status` shows which peers are down.",
      tool: "Do not write it another way. Repeat the same call to wait for it again, or call status.",
    },
    { ...saved, copies, required },
  );
}
