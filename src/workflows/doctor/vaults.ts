import type { Uses } from "../../call/parts.js";
import { within } from "../../clock.js";
import { type ReportParts, reportVault } from "../../features/vaults/report.js";
import { LIMITS } from "../../limits.js";
import { type Check, failed, passed } from "./check.js";

export type VaultCheckParts = ReportParts & Uses<"vaults">;

export async function checkVaults(parts: VaultCheckParts, isOffline: boolean): Promise<Check[]> {
  const { vaults, clock } = parts;
  const isSlow = !isOffline && vaults.all().length > 0 && !(await within(clock, LIMITS.doctorLinkMs, vaults.syncAll()));
  return vaults.all().map((vault) => {
    const { location, error, problems, pending, purgePending } = reportVault(parts, vault);
    const [problem] = problems;
    if (error) return failed("vault", error.message, error.hint);
    if (problem) return failed("vault", `${location}: ${problem.message}`, problem.hint);
    if (isSlow || pending > 0)
      return failed("vault", `The sync with ${location} has not finished.`, "Run `fleetmem sync`.");
    const purge = purgePending ? " A purge waits for the grace period." : "";
    return passed("vault", `The vault ${location} has all that this node holds.${purge}`);
  });
}
